//! A column of a stripe, as the cache of decoded columns sees it.

use std::sync::Arc;

use skep_types::encoded::Encoded;
use skep_types::{DataFile, HiveType, QueryContext, Result};

use super::decoder::Decoder;
use super::source::{Shape, Source};
use super::stripe::StripeScan;
use crate::warm::{Chunk, Kept};

/// What the streams of a column are taken to grow by, when they are decompressed.
const EXPANSION: usize = 4;

struct StripeChunk<'a> {
    stripe: &'a StripeScan,
    source: &'a Source,
    id: usize,
    target: &'a HiveType,
}

impl StripeScan {
    /// The column in a slot, unless the next `rows` of it must be decoded.
    pub fn kept(&self, slot: usize, rows: usize) -> Option<&Arc<Kept>> {
        let source = &self.file.sources[slot];
        let Shape::Leaf(conversion) = &source.shape else { return None };
        let chunk =
            StripeChunk { stripe: self, source, id: source.id?, target: conversion.sure_target()? };
        self.warm[slot].get(&chunk, rows, &self.scan().warm, self.context())
    }
}

impl Chunk for StripeChunk<'_> {
    fn version(&self) -> Option<&Arc<DataFile>> {
        self.stripe.file.version.as_ref()
    }

    fn section(&self) -> usize {
        self.stripe.index
    }

    fn reading(&self) -> String {
        format!("ORC {} {}", self.id, self.target)
    }

    fn rows(&self) -> usize {
        self.stripe.rows()
    }

    fn decoded_bytes(&self) -> usize {
        let Ok(layout) = self.stripe.layout() else { return usize::MAX };
        let stored: u64 = layout.columns[self.id].streams.iter().map(|s| s.end - s.start).sum();
        (stored as usize * EXPANSION).saturating_add(self.rows().saturating_mul(32))
    }

    fn decode(&self, context: &QueryContext) -> Result<Encoded> {
        let Self { stripe, source, id, .. } = *self;
        let _held = stripe.file.file.input().hold(stripe.layout()?.columns[id].streams.clone());
        let decoded = Decoder::open(stripe, source, 0)?.read(source, self.rows(), context)?;
        decoded.all(self.rows(), self.rows())
    }
}
