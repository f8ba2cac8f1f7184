//! A chunk, as the cache of decoded columns sees it.

use std::sync::Arc;

use skep_types::encoded::Encoded;
use skep_types::{DataFile, QueryContext, Result};

use super::chunk::{ChunkReader, Shared};
use super::flat::FlatColumn;
use super::group::GroupScan;
use super::open_page::Scratch;
use crate::selection::Selection;
use crate::warm::{Chunk, Kept};

struct GroupChunk<'a> {
    group: &'a GroupScan,
    reader: ChunkReader<'a>,
}

impl GroupScan {
    /// A leaf that is read as a flat column, unless the next `rows` of it must be decoded.
    pub fn kept<'a>(&'a self, reader: ChunkReader<'a>, rows: usize) -> Option<&'a Arc<Kept>> {
        let chunk = GroupChunk { group: self, reader };
        reader.shared.warm.get(&chunk, rows, &self.scan().warm, reader.context)
    }
}

impl Chunk for GroupChunk<'_> {
    fn version(&self) -> Option<&Arc<DataFile>> {
        self.group.file.version.as_ref()
    }

    fn section(&self) -> usize {
        self.group.index
    }

    fn reading(&self) -> String {
        self.reader.ty.reading()
    }

    fn rows(&self) -> usize {
        self.group.rows()
    }

    fn decoded_bytes(&self) -> usize {
        (self.reader.chunk.decompressed_bytes as usize)
            .saturating_add(self.rows().saturating_mul(24))
    }

    fn decode(&self, context: &QueryContext) -> Result<Encoded> {
        let reader = ChunkReader { shared: &Shared::default(), context, ..self.reader };
        let _held = reader.file.hold([reader.bytes()]);
        let (all, mut scratch) = (Selection::all(self.rows()), Scratch::default());
        let mut column = FlatColumn::default();
        column.load(&reader, 0, &all, &mut scratch)?;
        column.take(&reader, &all, &mut scratch)
    }
}
