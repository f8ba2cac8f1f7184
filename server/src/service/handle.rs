//! What a client holds of a session or an operation: 32 random bytes, of which half may be shown.

use skep_wire::{Node, Record, record};

use crate::protocol::fields::handle::{GUID, IDENTIFIER, SECRET};
use crate::protocol::random::{hex, random};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Handle([[u8; 16]; 2]);

impl Handle {
    pub fn new_random() -> Self {
        Self([random(), random()])
    }

    /// One that is garbled becomes one that nothing has.
    pub fn read(handle: &Record) -> Self {
        let half = |id| handle.record(IDENTIFIER).bytes(id).try_into().unwrap_or_default();
        Self([GUID, SECRET].map(half))
    }

    pub fn to_record(self) -> Record {
        let [guid, secret] = self.0.map(|half| Node::Bytes(half.into()));
        record! { IDENTIFIER => record! { GUID => guid, SECRET => secret } }
    }

    pub fn public(self) -> String {
        hex(&self.0[0])
    }
}
