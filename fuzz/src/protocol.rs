//! A client's bytes, decoded as the server decodes a call.

use skep_wire::{MessageLimits, Record, decode, encode, record};
use thrift::protocol::{TMessageIdentifier, TMessageType};

pub fn seeds() -> Vec<Vec<u8>> {
    let settings = skep_types::Properties::from([("use:database".into(), "sales".into())]);
    let handle = record! { 1 => record! { 1 => "0123456789abcdef", 2 => "fedcba9876543210" } };
    let calls = [
        ("OpenSession", record! { 1 => 9_i32, 2 => "ann", 4 => &settings }),
        (
            "ExecuteStatement",
            record! { 1 => handle.clone(), 2 => "SELECT 1", 4 => true, 5 => 9_i64 },
        ),
        (
            "GetTables",
            record! { 1 => handle, 5 => &vec!["VIEW".to_owned()], 6 => vec![Record::default()] },
        ),
    ];
    let encoded = |(method, request): (&str, Record)| {
        encode(&TMessageIdentifier::new(method, TMessageType::Call, 1), &record! { 1 => request })
    };
    calls.map(encoded).into()
}

/// What is taken must mean the same when it is sent on.
pub fn run(input: &[u8]) {
    let limits = MessageLimits::of_requests(1 << 20);
    if let Ok(message) = decode(input, limits) {
        let bytes = encode(&message.header, &message.body);
        let again = decode(&bytes, limits).expect("what was encoded can be decoded");
        assert_eq!(encode(&again.header, &again.body), bytes);
    }
}
