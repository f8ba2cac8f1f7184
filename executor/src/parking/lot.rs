//! Where arrays are parked, and the operators that put them there and fetch them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::datatypes::{DataType, Int32Type};
use parking_lot::RwLock;
use skep_types::encoded::{Coded, Dictionary, Encoded, EncodedBatch};
use skep_types::{Batch, Result};

use crate::code_map::CodeMap;
use crate::kernels::{NO_ROW, bytes_at, concat, gather};
use crate::pipeline::{Emit, Flow, Operator, OperatorWorker};
use crate::position::Position;
use crate::step::Step;
use crate::storage::Piece;

/// A smaller array is copied for each row.
const PARKED_BYTES: usize = 2 << 10;
/// One of this size is not even copied once for a batch: its rows make a batch of their own.
const LONE_BYTES: usize = 16 << 10;

/// Each piece is one array. They stay until the statement ends, on disk if need be.
#[derive(Clone, Default)]
pub struct Lot(Arc<RwLock<Vec<Arc<Piece>>>>);

impl Lot {
    /// Adds the places of the column at `position` as a last column.
    pub fn parking<'a>(&self, position: usize, step: Arc<Step>) -> Box<dyn Operator + 'a> {
        Box::new(Gate { lot: self.clone(), position, places: None, step })
    }

    /// Takes away the column of `places`.
    pub fn fetching<'a>(
        &self,
        position: usize,
        places: usize,
        step: Arc<Step>,
    ) -> Box<dyn Operator + 'a> {
        Box::new(Gate { lot: self.clone(), position, places: Some(places), step })
    }

    fn piece(&self, place: i32) -> Arc<Piece> {
        self.0.read()[place as usize].clone()
    }
}

struct Gate {
    lot: Lot,
    position: usize,
    places: Option<usize>,
    step: Arc<Step>,
}

impl Operator for Gate {
    fn worker(&self) -> Box<dyn OperatorWorker + '_> {
        match self.places {
            None => Box::new(Parking { gate: self, places: CodeMap::default() }),
            Some(places) => Box::new(Fetching { gate: self, places, last: None }),
        }
    }
}

struct Parking<'a> {
    gate: &'a Gate,
    places: CodeMap,
}

impl Parking<'_> {
    /// What stays in the rows, and their places.
    fn park(&mut self, column: &Encoded) -> Result<(Encoded, Encoded)> {
        let mut coded = match column {
            Encoded::Coded(coded) => coded.clone(),
            Encoded::Constant(value, rows) => Coded::read(value, &vec![0; *rows], false),
            other => return Ok((other.clone(), Encoded::null(&DataType::Int32, other.rows()))),
        };
        if coded.dictionary.values().len() > Dictionary::MOST_VALUES {
            coded = coded.trimmed()?;
        }
        let (Gate { lot, step, .. }, shared) = (self.gate, [Encoded::Coded(coded.clone())]);
        self.places.follow(&shared);
        let places = self.places.map(&shared, column.rows(), |entries| {
            let arrays = entries.columns[0].to_array()?;
            let place = |row: u32| {
                if bytes_at(&arrays, &[row]) < PARKED_BYTES {
                    return Ok(NO_ROW);
                }
                let alone = Batch::new(vec![gather(&arrays, &[row])?], 1);
                let piece = Arc::new(Piece::keep(step, alone, Position::default())?);
                let mut pieces = lot.0.write();
                pieces.push(piece);
                Ok(pieces.len() as u32 - 1)
            };
            (0..entries.rows as u32).map(place).collect()
        })?;
        let left = coded
            .codes
            .iter()
            .zip(&places)
            .map(|(&code, &place)| if place == NO_ROW { code } else { NO_ROW });
        let left = Coded { nullable: true, ..coded.with_codes(left.collect()) };
        let places = places.into_iter().map(|place| (place != NO_ROW).then_some(place as i32));
        Ok((Encoded::Coded(left), Encoded::Plain(Arc::new(Int32Array::from_iter(places)))))
    }
}

impl OperatorWorker for Parking<'_> {
    fn push(&mut self, mut batch: EncodedBatch, emit: Emit) -> Flow {
        let (left, places) = self.park(&batch.columns[self.gate.position])?;
        batch.columns[self.gate.position] = left;
        batch.columns.push(places);
        emit(batch)
    }
}

struct Fetching<'a> {
    gate: &'a Gate,
    places: usize,
    /// The array that was fetched last, which may have come from disk.
    last: Option<(i32, ArrayRef)>,
}

impl Fetching<'_> {
    fn fetch(&mut self, place: i32) -> Result<ArrayRef> {
        if let Some((_, array)) = self.last.as_ref().filter(|(last, _)| *last == place) {
            return Ok(array.clone());
        }
        let array = self.gate.lot.piece(place).load()?.columns.remove(0);
        Ok(self.last.insert((place, array)).1.clone())
    }

    /// The column for as many `rows` as can share a batch, from the first on.
    fn next_part(
        &mut self,
        own: &Encoded,
        places: &Int32Array,
        rows: Range<usize>,
    ) -> Result<Encoded> {
        let place_of = |row: usize| places.is_valid(row).then(|| places.value(row));
        let is_lone = |place: &i32| self.gate.lot.piece(*place).bytes >= LONE_BYTES;
        if let Some(place) = place_of(rows.start).filter(is_lone) {
            let count = rows.take_while(|&row| place_of(row) == Some(place)).count();
            return Ok(Encoded::Constant(self.fetch(place)?, count));
        }
        let (mut fetched, mut known, mut bytes) = (Vec::new(), HashMap::new(), 0);
        let mut sources = Vec::new();
        for place in rows.clone().map(place_of) {
            if let Some(place) = place.filter(|place| !known.contains_key(place)) {
                let size = self.gate.lot.piece(place).bytes;
                bytes += size;
                if size >= LONE_BYTES || bytes > self.gate.step.batch_bytes() && !sources.is_empty()
                {
                    break;
                }
                known.insert(place, fetched.len() as u32);
                fetched.push(self.fetch(place)?);
            }
            sources.push(place.map(|place| known[&place]));
        }
        let (own, first_own) = (own.slice(rows.start, sources.len()), fetched.len() as u32);
        if fetched.is_empty() {
            return Ok(own);
        }
        fetched.push(own.to_array()?);
        let codes = sources.into_iter().zip(first_own..).map(|(source, own)| source.unwrap_or(own));
        let dictionary = Dictionary::new(concat(&fetched)?);
        Ok(Encoded::Coded(Coded { dictionary, codes: codes.collect(), nullable: false }))
    }
}

impl OperatorWorker for Fetching<'_> {
    fn push(&mut self, mut batch: EncodedBatch, emit: Emit) -> Flow {
        // It comes after the column whose places it has.
        let places = batch.columns.remove(self.places).to_array()?;
        if places.null_count() == places.len() {
            return emit(batch);
        }
        let (own, mut start) = (&batch.columns[self.gate.position], 0);
        while start < batch.rows {
            let column =
                self.next_part(own, places.as_primitive::<Int32Type>(), start..batch.rows)?;
            let mut part = batch.slice(start, column.rows());
            start += part.rows;
            part.columns[self.gate.position] = column;
            emit(part)?;
        }
        Ok(())
    }
}
