//! One column of a morsel: its decoder, which only goes forward, and its current window.

use std::ops::Range;

use skep_types::{BATCH_ROWS, Result};

use super::decoded::Decoded;
use super::decoder::Decoder;
use super::source::Source;
use super::stripe::StripeScan;

const SMALL_GAP_ROWS: usize = 16 << 10;

#[derive(Default)]
pub struct Column {
    /// With its next row.
    decoder: Option<(Decoder, usize)>,
    /// The window, once it is loaded.
    pub decoded: Option<Decoded>,
}

impl Column {
    /// Decodes the window, unless that has been done.
    pub fn load(
        &mut self,
        stripe: &StripeScan,
        source: &Source,
        window: Range<usize>,
    ) -> Result<&Decoded> {
        let decoded = self.decoded.take().map_or_else(|| self.read(stripe, source, window), Ok);
        Ok(self.decoded.insert(decoded.map_err(|error| stripe.file.file.blame(error))?))
    }

    fn read(
        &mut self,
        stripe: &StripeScan,
        source: &Source,
        rows: Range<usize>,
    ) -> Result<Decoded> {
        // Seeking decompresses chunks again, so decoding through a small gap is cheaper.
        let near = self.decoder.take_if(|(_, next)| rows.start - *next < SMALL_GAP_ROWS);
        let (mut decoder, mut next) = match near {
            Some(near) => near,
            None => self.seek(stripe, source, rows.start)?,
        };
        while next < rows.start {
            let skipped = BATCH_ROWS.min(rows.start - next);
            decoder.read(source, skipped, stripe.context())?;
            next += skipped;
        }
        let decoded = decoder.read(source, rows.len(), stripe.context())?;
        self.decoder = Some((decoder, rows.end));
        Ok(decoded)
    }

    /// The decoder that is nearest before `row`.
    fn seek(
        &mut self,
        stripe: &StripeScan,
        source: &Source,
        row: usize,
    ) -> Result<(Decoder, usize)> {
        let stride = stripe.stride().unwrap_or(usize::MAX);
        let mut group = row / stride;
        for id in source.ids() {
            if group > 0 && stripe.group(id, group)?.is_none() {
                group = 0;
            }
        }
        match self.decoder.take().filter(|(_, next)| *next >= group * stride) {
            Some(current) => Ok(current),
            None => Ok((Decoder::open(stripe, source, group)?, group * stride)),
        }
    }
}
