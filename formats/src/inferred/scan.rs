//! What the scans of text files and sheets share: one thread at a time cuts a block, and any decodes it.

use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_types::{Batch, Result};

use super::input::Block;
use super::table::Table;
use super::values::Spelling;
use crate::filter::{Columns, Filter};
use crate::read::{FileReader, Morsel, ReadRequest};
use crate::selection::Selection;

pub struct Scan {
    pub table: Arc<Table>,
    pub request: ReadRequest,
    filter: Filter,
    plain: Spelling,
}

/// Decodes the selected rows of the column at a position of the schema.
type Take<'a> = &'a mut dyn FnMut(usize, &Selection) -> Result<ArrayRef>;

struct Taking<'a>(Take<'a>);

impl Columns for Taking<'_> {
    fn take(&mut self, column: usize, selection: &Selection) -> Result<ArrayRef> {
        self.0(column, selection)
    }
}

impl Scan {
    pub fn new(table: Arc<Table>, request: ReadRequest) -> Self {
        Self {
            table,
            filter: Filter::new(&request.predicates),
            request,
            plain: Spelling::default(),
        }
    }

    pub fn spelling(&self, column: usize) -> &Spelling {
        self.table.spellings.get(column).unwrap_or(&self.plain)
    }

    /// Those of a block's `rows` that pass the filters.
    pub fn batch(&self, rows: usize, take: Take) -> Result<Batch> {
        let mut columns = Taking(take);
        let passed = self.filter.apply(rows, &mut columns)?;
        let output = self.request.output.iter().map(|&column| columns.take(column, &passed));
        Ok(Batch::new(output.collect::<Result<_>>()?, passed.count()))
    }
}

type Decode = Arc<dyn Fn(Block) -> Result<Batch> + Send + Sync>;

pub fn reader(
    next: impl FnMut() -> Result<Option<Block>> + Send + 'static,
    decode: impl Fn(Block) -> Result<Batch> + Send + Sync + 'static,
) -> Box<dyn FileReader> {
    Box::new(Reader { next: Box::new(next), decode: Arc::new(decode) })
}

struct Reader {
    next: Box<dyn FnMut() -> Result<Option<Block>> + Send>,
    decode: Decode,
}

impl FileReader for Reader {
    fn next_morsel(&mut self) -> Result<Option<Box<dyn Morsel>>> {
        Ok((self.next)()?.map(|block| Box::new(Undecoded(Some(block), self.decode.clone())) as _))
    }
}

struct Undecoded(Option<Block>, Decode);

impl Morsel for Undecoded {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.0.take().map(&*self.1).transpose()
    }
}
