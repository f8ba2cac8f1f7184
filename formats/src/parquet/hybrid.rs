//! The hybrid of repeated and bit-packed runs, in which levels and dictionary codes are written.

use std::hint::select_unpredictable;

use arrow::buffer::Buffer;
use skep_types::{Error, Result};

use super::thrift::{corrupt, varint};
use crate::kernels::{self, word_at};

/// How many bits can be read at once from any bit position.
const WORD_BITS: usize = 56;

/// The bits that a value up to `largest` takes.
pub fn width_of(largest: u32) -> usize {
    (u32::BITS - largest.leading_zeros()) as usize
}

pub struct Decoder {
    bytes: Buffer,
    /// At most 32.
    width: usize,
    /// Where the next run starts.
    position: usize,
    run: Run,
    /// How many values of the current run are left.
    left: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// The position of the next value, in bits.
    Packed(usize),
}

impl Decoder {
    pub fn new(bytes: Buffer, width: usize) -> Self {
        Self { bytes, width, position: 0, run: Run::Repeated(0), left: 0 }
    }

    /// For bits without runs, as plain booleans are.
    pub fn of_bits(bytes: Buffer) -> Self {
        Self { width: 1, position: bytes.len(), run: Run::Packed(0), left: bytes.len() * 8, bytes }
    }

    /// `out` has room for [`kernels::SLACK`] more values.
    pub fn read(&mut self, count: usize, out: &mut [u32]) -> Result<()> {
        let mut done = 0;
        while done < count {
            if self.left == 0 {
                let runs = &self.bytes[self.position..];
                let (size, length) =
                    kernels::unpack_runs(runs, self.width, count - done, &mut out[done..]);
                (self.position, done) = (self.position + size, done + length);
                if done == count {
                    break;
                }
            }
            let (run, length) = self.next_part(count - done).ok_or_else(ends_too_soon)?;
            let out = &mut out[done..];
            match run {
                Run::Repeated(value) => out[..length].fill(value),
                Run::Packed(bit) => kernels::unpack(&self.bytes, bit, self.width, length, out),
            }
            done += length;
        }
        Ok(())
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            count -= self.next_part(count).ok_or_else(ends_too_soon)?.1;
        }
        Ok(())
    }

    /// Skips the next `count` values, if they are all one run of `value`.
    pub fn skip_repeats(&mut self, value: u32, count: usize) -> Result<bool> {
        if self.left == 0 {
            self.start_run().ok_or_else(ends_too_soon)?;
        }
        let repeats = matches!(self.run, Run::Repeated(own) if own == value) && self.left >= count;
        self.left -= if repeats { count } else { 0 };
        Ok(repeats)
    }

    /// Reads values of one bit into `bitmap`, and says how many are set.
    pub fn read_bits(&mut self, count: usize, bitmap: &mut Vec<u64>) -> Result<usize> {
        // Until the end it has the bits that are clear, so a run of ones takes no work.
        bitmap.clear();
        bitmap.resize(count / 64 + 2, 0);
        let mut done = 0;
        while done < count {
            if self.left == 0 {
                done = self.read_pairs_of_runs(done, count, bitmap);
            }
            let (run, length) = self.next_part(count - done).ok_or_else(ends_too_soon)?;
            for start in (0..length).step_by(WORD_BITS) {
                let bits = match run {
                    Run::Repeated(value) if value & 1 == 1 => break,
                    Run::Repeated(_) => 0,
                    Run::Packed(bit) => word_at(&self.bytes, (bit + start) / 8) >> (bit % 8),
                };
                put_bits(bitmap, done + start, !bits, WORD_BITS.min(length - start));
            }
            done += length;
        }
        bitmap.truncate(count.div_ceil(64));
        bitmap.iter_mut().for_each(|word| *word = !*word);
        if !count.is_multiple_of(64) {
            bitmap[count / 64] &= (1 << (count % 64)) - 1;
        }
        Ok(kernels::count_ones(bitmap))
    }

    /// Scattered NULLs make a run of ones, a short packed run, and so on. This reads such pairs, each
    /// with one load that the next must wait for. It leaves some of the `count` values.
    fn read_pairs_of_runs(&mut self, mut done: usize, count: usize, clear: &mut [u64]) -> usize {
        let (bytes, mut position) = (self.bytes.as_slice(), self.position);
        while let Some(pair) = bytes.get(position..position + 16) {
            let word = word_at(pair, 0) as usize;
            // The first header has one byte or two.
            let is_long = word & 0x80 != 0;
            let choose = |long: usize, short: usize| select_unpredictable(is_long, long, short);
            let (ones, rest) =
                (word & 0x7F | choose(word >> 1 & 0x7F80, 0), choose(word >> 16, word >> 8));
            let (packed, start) = (rest >> 9 & 7, done + ones / 2);
            // Then come the value 1, and the header of up to seven bytes.
            if (ones & 0x4001) | (rest & 0xF1FF ^ 0x0101) != 0 || start + 8 * packed >= count {
                break;
            }
            let headers = choose(4, 3);
            put_bits(clear, start, !word_at(pair, headers), 8 * packed);
            (done, position) = (start + 8 * packed, position + headers + packed);
        }
        self.position = position;
        done
    }

    /// Up to `most` values of one run.
    #[inline(always)]
    fn next_part(&mut self, most: usize) -> Option<(Run, usize)> {
        if self.left == 0 {
            self.start_run()?;
        }
        let (run, length) = (self.run, self.left.min(most));
        self.left -= length;
        if let Run::Packed(bit) = &mut self.run {
            *bit += length * self.width;
        }
        Some((run, length))
    }

    #[inline(always)]
    fn start_run(&mut self) -> Option<()> {
        let header = u32::try_from(varint(&self.bytes, &mut self.position)?).ok()? as usize;
        let rest = self.bytes.len() - self.position;
        if header & 1 == 1 {
            let size = (header >> 1) * self.width;
            // Some writers leave out the padding of the last group.
            self.left = if size <= rest { (header >> 1) * 8 } else { rest * 8 / self.width };
            self.run = Run::Packed(self.position * 8);
            self.position += size.min(rest);
        } else {
            let size = self.width.div_ceil(8);
            rest.checked_sub(size)?;
            let value = word_at(&self.bytes, self.position) & ((1 << (8 * size)) - 1);
            (self.run, self.left) = (Run::Repeated(value as u32), header >> 1);
            self.position += size;
        }
        Some(())
    }
}

/// Appends the low `length` bits of `bits` to a bitmap of `done` bits.
#[inline(always)]
fn put_bits(bitmap: &mut [u64], done: usize, bits: u64, length: usize) {
    let bits = bits & ((1 << length) - 1);
    bitmap[done / 64 + 1] = bits >> 1 >> (63 - done % 64);
    bitmap[done / 64] |= bits << (done % 64);
}

fn ends_too_soon() -> Error {
    corrupt("a page has too few values")
}

/// Appends `values` of `width` bits to `out`.
pub fn encode<T: Copy + Eq + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    // A short repeat saves next to nothing, and costs the reader a mispredicted branch.
    let shortest_repeat = (128 / width.max(1)).clamp(16, 64);
    let (mut packed_from, mut position) = (0, 0);
    while position + shortest_repeat <= values.len() {
        let (first, rest) = (values[position], &values[position..]);
        let is_same = |group: &[T]| group.iter().fold(true, |same, &value| same & (value == first));
        if rest[shortest_repeat - 1] != first || !is_same(&rest[..shortest_repeat]) {
            position += 8;
            continue;
        }
        let whole = rest.chunks_exact(32).take_while(|group| is_same(group)).count() * 32;
        let length = whole + rest[whole..].iter().take_while(|&&value| value == first).count();
        pack(&values[packed_from..position], width, out);
        put_repeat(first.into(), length, width, out);
        position += length;
        packed_from = position;
    }
    pack(&values[packed_from..], width, out);
}

fn put_repeat(value: u32, length: usize, width: usize, out: &mut Vec<u8>) {
    put_varint(length << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// Appends one bit-packed run, padded to a multiple of eight values.
fn pack<T: Copy + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    if values.is_empty() {
        return;
    }
    let groups = values.len().div_ceil(8);
    put_varint(groups << 1 | 1, out);
    let start = out.len();
    out.resize(start + groups * width + 16, 0);
    let (bytes, mut position) = (&mut out[start..], 0);
    // Eight values end on a byte, so a group of narrow ones needs nothing of the one before.
    let whole = if width <= 16 { values.as_chunks::<8>().0 } else { &[] };
    for group in whole {
        let four = |four: &[T]| four.iter().rfold(0, |all, &v| all << width | u64::from(v.into()));
        let eight = u128::from(four(&group[..4])) | u128::from(four(&group[4..])) << (4 * width);
        bytes[position..position + 16].copy_from_slice(&eight.to_le_bytes());
        position += width;
    }
    let (mut word, mut bits) = (0u64, 0);
    for &value in &values[8 * whole.len()..] {
        word |= u64::from(value.into()) << bits;
        bits += width;
        bytes[position..position + 8].copy_from_slice(&word.to_le_bytes());
        (position, word, bits) = (position + bits / 8, word >> (bits & !7), bits % 8);
    }
    out.truncate(start + groups * width);
}

fn put_varint(mut value: usize, out: &mut Vec<u8>) {
    while value > 127 {
        out.push(value as u8 | 128);
        value >>= 7;
    }
    out.push(value as u8);
}
