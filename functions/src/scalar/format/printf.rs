//! `printf`, with the formats of Java's `Formatter`.

use jiff::tz::TimeZone;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{
    Chars, Digits, Padded, PaddedBuf, Strings, char_count, print_value, write_integer,
};
use skep_types::{Error, HiveType, Result, Value};

use super::numeral::{Numeral, Tie};
use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, null_aware, write_each};

pub const FUNCTIONS: &[Declaration] = &[scalar(
    &["printf"],
    "printf(format, a, ...)",
    "The values by a format of Java's: `%s`, `%d`, `%f`, `%e`, `%g`, `%a`, `%x`, `%o`, `%c`, `%h` and `%b`, \
     with flags.",
    ("printf('%-4s|%05d|%,.2f', 'ab', 42, 1234.5)", "ab  |00042|1,234.50"),
    bind,
)];

#[derive(Clone)]
enum Piece {
    Text(PaddedBuf),
    Value(Specifier),
}

#[derive(Clone)]
struct Specifier {
    /// From 0.
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn bind(call: &Call) -> Result<BoundScalar> {
    call.count(1..)?;
    call.require(0, "text", HiveType::is_text)?;
    (1..call.args.len()).try_for_each(|index| call.require(index, "a primitive", is_primitive))?;
    // Hive hands Java a decimal as a double.
    let converted = |ty: HiveType| if ty.is_decimal() { HiveType::Double } else { ty };
    let mut types: Vec<_> = call.types().into_iter().map(converted).collect();
    types[0] = HiveType::String;
    let (mut formats, zone) = (Compiled::new(call, 0, parse)?, call.context.time_zone.clone());
    null_aware(types.clone(), HiveType::String, move |args, rows| {
        let strings = args
            .iter()
            .zip(&types)
            .map(|(arg, ty)| (*ty == HiveType::String).then(|| Strings::new(arg)));
        let (texts, strings) = (Strings::new(&args[0]), Vec::from_iter(strings));
        write_each(&args[..1], rows, |row, out| -> Result<()> {
            for piece in formats.of(texts.value(row))?.iter() {
                let specifier = match piece {
                    Piece::Text(text) => {
                        text.get().append_to(out);
                        continue;
                    }
                    Piece::Value(specifier) => specifier,
                };
                let (at, start) = (specifier.argument + 1, out.len());
                let missing = || Error::execution(format!("printf: the format needs value {at}"));
                let arg = args.get(at).ok_or_else(missing)?;
                match strings[at].as_ref().filter(|strings| !strings.texts().is_null(row)) {
                    Some(strings) if matches!(specifier.conversion, 's' | 'S') => {
                        specifier.write_text(strings.chars(row), out);
                    }
                    _ => {
                        let value = Value::from_array(
                            arg.stored(),
                            if arg.is_scalar() { 0 } else { row },
                            &types[at],
                        );
                        specifier.write(&value, &types[at], &zone, out)?;
                    }
                }
                specifier.finish(start, out);
            }
            Ok(())
        })
    })
}

fn take_while<'a>(rest: &mut &'a str, accepts: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.len() - rest.trim_start_matches(accepts).len());
    taken
}

fn parse(format: &str) -> Result<Vec<Piece>> {
    let invalid = || Error::semantic(format!("printf: invalid format '{format:.80}'"));
    let number = |rest: &mut &str| match take_while(rest, |c| c.is_ascii_digit()) {
        "" => Ok(None),
        digits => digits.parse::<u16>().map(|n| Some(usize::from(n))).map_err(|_| invalid()),
    };
    let (mut pieces, mut rest, mut ordinary, mut previous) = (Vec::new(), format, 0.., None);
    loop {
        pieces.push(Piece::Text(PaddedBuf::new(take_while(&mut rest, |c| c != '%').as_bytes())));
        let Some(specifier) = rest.strip_prefix('%') else { return Ok(pieces) };
        rest = specifier;
        let position = number(&mut rest)?.filter(|_| rest.starts_with('$'));
        rest = if position.is_some() { &rest[1..] } else { specifier };
        let flags = take_while(&mut rest, |c| "-#+ 0,(<".contains(c)).to_owned();
        let width = number(&mut rest)?;
        let precision = match take_while(&mut rest, |c| c == '.') {
            "" => None,
            _ => Some(number(&mut rest)?.ok_or_else(invalid)?),
        };
        let conversion = rest.chars().next().filter(char::is_ascii).ok_or_else(invalid)?;
        rest = &rest[1..];
        let mut specifier =
            Specifier { argument: 0, flags, width: width.unwrap_or(0), precision, conversion };
        let allowed = match conversion {
            '%' | 'n' => {
                let mut text = Vec::from(if conversion == '%' { "%" } else { "\n" });
                specifier.finish(0, &mut text);
                pieces.push(Piece::Text(PaddedBuf::new(&text)));
                continue;
            }
            's' | 'S' | 'b' | 'B' | 'c' | 'C' | 'h' | 'H' => "-<",
            'x' | 'X' | 'o' => "-#0<",
            'd' | 'g' | 'G' => "-+ 0,(<",
            'e' | 'E' => "-#+ 0(<",
            'f' => "-#+ 0,(<",
            'a' | 'A' if precision.is_none() => "-+ <",
            'a' | 'A' | 't' | 'T' => {
                return Err(Error::unsupported(format!("%{conversion} in printf")));
            }
            _ => return Err(invalid()),
        };
        let needs_width = usize::from(specifier.has('-')) + usize::from(specifier.has('0'));
        if specifier.flags.contains(|flag| !allowed.contains(flag))
            || needs_width > width.is_some().into()
            || (precision.is_some() && "cCdxXo".contains(conversion))
        {
            return Err(invalid());
        }
        previous = match position {
            _ if specifier.has('<') => previous,
            Some(position) => position.checked_sub(1),
            None => ordinary.next(),
        };
        specifier.argument = previous.ok_or_else(invalid)?;
        pieces.push(Piece::Value(specifier));
    }
}

impl Specifier {
    #[inline]
    fn has(&self, flag: char) -> bool {
        self.flags.bytes().any(|known| known == flag as u8)
    }

    /// Gives what has been written from `start` on its letter case and its width.
    fn finish(&self, start: usize, out: &mut Vec<u8>) {
        if self.conversion.is_ascii_uppercase() {
            let text = String::from_utf8_lossy(&out.split_off(start)).to_uppercase();
            out.extend_from_slice(text.as_bytes());
        }
        if self.width > 0 {
            let missing = self.width.saturating_sub(char_count(&out[start..]));
            insert(b' ', missing, if self.has('-') { out.len() } else { start }, out);
        }
    }

    fn write_text(&self, text: Chars, out: &mut Vec<u8>) {
        self.precision.map_or(text, |most| text.before(text.char_offset(most))).append_to(out);
    }

    fn write(
        &self,
        value: &Value,
        ty: &HiveType,
        zone: &TimeZone,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let misfit =
            || Error::execution(format!("printf: %{} cannot print this {ty}", self.conversion));
        let mut text = |text: &str| self.write_text(Chars::new(text), out);
        match (self.conversion.to_ascii_lowercase(), value) {
            ('b', value) => {
                text(if value.as_bool().unwrap_or(!value.is_null()) { "true" } else { "false" })
            }
            (_, Value::Null) => text("null"),
            // Hive hands Java its own object, which prints so.
            ('s', Value::Binary(bytes)) => {
                text(&Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(" "));
            }
            ('h', value) => text(&format!("{:x}", hash_code(value, ty).ok_or_else(misfit)?)),
            ('a', &Value::Double(number)) if number.0.is_finite() => {
                self.signed(number.0.is_sign_negative(), out, |out| {
                    out.extend(hexadecimal(number.0.abs()).as_bytes());
                });
            }
            ('s', &Value::Int(number)) if ty.is_integer() && self.precision.is_none() => {
                write_integer(number, out)
            }
            ('s', value) => text(&print_value(value, ty, zone)),
            ('c', &Value::Int(code)) if *ty != HiveType::BigInt => {
                text(char::from_u32(code as u32).ok_or_else(misfit)?.encode_utf8(&mut [0; 4]));
            }
            ('d', &Value::Int(number)) => {
                self.zero_padded(number < 0, out, |out| match self.group() {
                    None => write_integer(number.unsigned_abs(), out),
                    group => Numeral::from(Digits { digits: number.into(), exponent: 0 })
                        .write_whole(1, group, out),
                })
            }
            (radix @ ('x' | 'o'), &Value::Int(number)) => {
                let bytes = ty.carrier_type().primitive_width().unwrap_or(8);
                let bits = number as u64 & u64::MAX >> (64 - 8 * bytes);
                let (prefix, digits) = if radix == 'x' {
                    ("0x", format!("{bits:x}"))
                } else {
                    ("0", format!("{bits:o}"))
                };
                let prefix = if self.has('#') { prefix } else { "" };
                let width = if self.has('0') { self.width.saturating_sub(prefix.len()) } else { 0 };
                text(&format!("{prefix}{digits:0>width$}"));
            }
            ('a' | 'e' | 'f' | 'g', &Value::Double(number)) => match Digits::of_double(number.0) {
                Some(digits) => self.zero_padded(number.0.is_sign_negative(), out, |out| {
                    self.write_floating(digits.into(), out);
                }),
                None if number.0.is_nan() => out.extend(b"NaN"),
                None => {
                    self.signed(number.0 < 0.0, out, |out| out.extend(b"Infinity"));
                }
            },
            _ => return Err(misfit()),
        }
        Ok(())
    }

    fn group(&self) -> Option<usize> {
        self.has(',').then_some(3)
    }

    /// Gives where the digits start.
    fn signed(
        &self,
        negative: bool,
        out: &mut Vec<u8>,
        digits: impl FnOnce(&mut Vec<u8>),
    ) -> usize {
        let in_brackets = negative && self.has('(');
        out.extend(match negative {
            true => Some(if in_brackets { b'(' } else { b'-' }),
            false => [b'+', b' '].into_iter().find(|&sign| self.has(sign.into())),
        });
        let start = out.len();
        digits(out);
        out.extend(in_brackets.then_some(b')'));
        start
    }

    fn zero_padded(&self, negative: bool, out: &mut Vec<u8>, digits: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        let after_sign = self.signed(negative, out, digits);
        if self.has('0') {
            insert(b'0', self.width.saturating_sub(out.len() - start), after_sign, out);
        }
    }

    fn write_floating(&self, mut numeral: Numeral, out: &mut Vec<u8>) {
        let precision = self.precision.unwrap_or(6) as i32;
        let exponent = |numeral: &Numeral| if numeral.is_zero() { 0 } else { numeral.point - 1 };
        let mut fixed = |numeral: &Numeral, places: i32| {
            numeral.write_whole(1, self.group(), out);
            out.extend((places > 0 || self.has('#')).then_some(b'.'));
            numeral.write_fraction(places as usize, out);
        };
        let significant = match self.conversion {
            'f' => {
                numeral.round(precision, |_| Tie::Up);
                return fixed(&numeral, precision);
            }
            'e' | 'E' => precision + 1,
            _ => precision.max(1),
        };
        numeral.round(significant - numeral.point, |_| Tie::Up);
        let exponent = exponent(&numeral);
        if matches!(self.conversion, 'g' | 'G') && (-4..significant).contains(&exponent) {
            return fixed(&numeral, significant - 1 - exponent);
        }
        numeral.point -= exponent;
        fixed(&numeral, significant - 1);
        out.extend(format!("e{exponent:+03}").as_bytes());
    }
}

fn insert(byte: u8, count: usize, at: usize, out: &mut Vec<u8>) {
    if count > 0 {
        let end = out.len();
        Padded::new(&[byte]).append_times(count, out);
        out.copy_within(at..end, at + count);
        out[at..at + count].fill(byte);
    }
}

/// Java's `hashCode`.
fn hash_code(value: &Value, ty: &HiveType) -> Option<u32> {
    let fold = |bits: u64| (bits ^ bits >> 32) as u32;
    Some(match *value {
        Value::Boolean(value) => {
            if value {
                1231
            } else {
                1237
            }
        }
        Value::Int(number) if *ty == HiveType::BigInt => fold(number as u64),
        Value::Int(number) => number as u32,
        Value::Double(number) if *ty == HiveType::Float => (number.0 as f32).to_bits(),
        Value::Double(number) => fold(number.into()),
        Value::String(ref text) => String::from_utf8_lossy(text)
            .encode_utf16()
            .fold(0, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into())),
        _ => return None,
    })
}

/// Java's `Double.toHexString` of a finite magnitude.
fn hexadecimal(magnitude: f64) -> String {
    let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let exponent = if magnitude == 0.0 { 0 } else { biased.max(1) as i64 - 1023 };
    let digits = format!("{fraction:013x}");
    format!("0x{}.{:0<1}p{exponent}", biased.min(1), digits.trim_end_matches('0'))
}
