//! The bytes for a row that an expression has lately made.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use arrow::datatypes::DataType;
use skep_types::HiveType;
use skep_types::encoded::Encoded;

use crate::kernels::estimated_bytes;

/// What a number is taken to need.
const FIXED_BYTES: usize = 8;

#[derive(Default)]
pub(super) struct Growth {
    own: Option<Arc<AtomicUsize>>,
    /// With those of its parts.
    all: Vec<Arc<AtomicUsize>>,
    tried: AtomicBool,
}

impl Growth {
    pub fn of_parts<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        Self { all: parts.flat_map(|part| &part.all).cloned().collect(), ..Self::default() }
    }

    pub fn watch(&mut self, ty: &HiveType) {
        let carrier = ty.carrier_type();
        if carrier == DataType::BinaryView || carrier.is_nested() {
            self.all.push(self.own.insert(Arc::default()).clone());
        }
    }

    pub fn observe(&self, made: &Encoded) {
        let values =
            if let Encoded::Plain(values) = made { Some(values) } else { made.shared_values() };
        if let (Some(own), Some(values)) = (&self.own, values) {
            // A few small values after large ones do not yet speak for a whole batch.
            let bytes = estimated_bytes(values) / values.len().max(1);
            own.store(bytes.max(own.load(Relaxed) / 2), Relaxed);
        }
    }

    /// Whether it may make large values, and nothing is known of them.
    pub fn is_untried(&self) -> bool {
        !self.all.is_empty() && !self.tried.load(Relaxed)
    }

    pub fn set_tried(&self) {
        self.tried.store(true, Relaxed);
    }

    pub fn row_bytes(&self) -> usize {
        self.all.iter().fold(FIXED_BYTES, |most, made| most.max(made.load(Relaxed)))
    }
}
