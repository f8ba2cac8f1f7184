//! Lays out the batches of a large result on several threads.
//!
//! Making text takes longer than most queries need to make the rows. Batches are dealt out in turn
//! and their texts collected in the same turn, so the order holds: with two threads, the first
//! takes batches 0, 2, 4 and the second 1, 3, 5.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::layout::Layout;
use crate::{Batch, Error, Result};

/// More threads than this would wait for the one that writes.
const MOST_THREADS: usize = 6;
/// So that a thread has its next batch at hand.
const BATCHES_EACH: usize = 2;

pub struct Crew {
    hands: Vec<(Sender<Batch>, Receiver<Vec<u8>>)>,
    dealt: usize,
    collected: usize,
}

impl Crew {
    /// `None` if the layout needs to see every row, or a thread cannot start.
    pub fn start(layout: &dyn Layout, threads: usize) -> Option<Self> {
        let hand = |_| {
            let mut layout = layout.fork()?;
            let ((to_hand, batches), (to_crew, texts)) = (mpsc::channel(), mpsc::channel());
            let mut capacity = 0;
            let lay_out = move |batch: Batch| {
                let mut text = Vec::with_capacity(capacity);
                layout.rows(&batch, &mut text);
                capacity = text.len() + text.len() / 8;
                to_crew.send(text)
            };
            thread::Builder::new().spawn(move || batches.iter().try_for_each(lay_out)).ok()?;
            Some((to_hand, texts))
        };
        let hands = (0..threads.min(MOST_THREADS)).map(hand).collect::<Option<_>>()?;
        Some(Self { hands, dealt: 0, collected: 0 })
    }

    /// Gives the text of an earlier batch, once every thread has enough to do.
    pub fn deal(&mut self, batch: Batch) -> Result<Option<Vec<u8>>> {
        self.hands[self.dealt % self.hands.len()].0.send(batch).map_err(Error::internal)?;
        self.dealt += 1;
        match self.dealt - self.collected > self.hands.len() * BATCHES_EACH {
            true => self.collect(),
            false => Ok(None),
        }
    }

    /// The text of the earliest batch that is still out.
    pub fn collect(&mut self) -> Result<Option<Vec<u8>>> {
        if self.collected == self.dealt {
            return Ok(None);
        }
        let text = self.hands[self.collected % self.hands.len()].1.recv();
        self.collected += 1;
        text.map(Some).map_err(Error::internal)
    }
}
