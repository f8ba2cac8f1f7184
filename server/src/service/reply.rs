//! What a call gives, and its bytes.

use skep_wire::{Record, record};
use thrift::protocol::{TMessageIdentifier, TMessageType, TOutputProtocol, TType};

use crate::protocol::fault::{Fault, success};
use crate::protocol::fields::{call, exception, fetch, info, open, version};
use crate::protocol::row_set::{Output, RowSet, begin_field};

pub enum Reply {
    /// The whole result.
    Result(Record),
    Rows(RowSet),
    UnknownMethod,
}

impl Reply {
    pub fn success(fields: Record) -> Self {
        Self::Result(fields.with(call::STATUS, success()))
    }

    /// With the fields that the method's result must have even so.
    pub fn failure(method: &str, fault: &Fault) -> Self {
        let status = record! { call::STATUS => fault.to_status() };
        Self::Result(match method {
            "OpenSession" => status.with(open::SERVER_VERSION, version::OF_HIVE_3 as i32),
            "GetInfo" => status.with(call::ANSWER, record! { info::TEXT => "" }),
            // It has no status.
            "GetQueryId" => record! { call::STATUS => "" },
            _ => status,
        })
    }

    pub fn encode(self, call: &TMessageIdentifier) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(256);
        self.write(call, &mut Output::new(&mut bytes, true)).expect("memory takes any bytes");
        bytes
    }

    fn write(self, call: &TMessageIdentifier, output: &mut Output) -> thrift::Result<()> {
        let is_unknown = matches!(self, Self::UnknownMethod);
        let message_type = if is_unknown { TMessageType::Exception } else { TMessageType::Reply };
        output.write_message_begin(&TMessageIdentifier { message_type, ..call.clone() })?;
        match self {
            Self::Result(result) => record! { call::RESULT => result }.write(output),
            Self::UnknownMethod => {
                let message = format!("Invalid method name: '{}'", call.name);
                record! { exception::MESSAGE => message, exception::TYPE => exception::UNKNOWN_METHOD }
                    .write(output)
            }
            Self::Rows(rows) => {
                begin_field(output, call::RESULT, TType::Struct)?;
                begin_field(output, call::STATUS, TType::Struct)?;
                success().write(output)?;
                // Hive never says that there are more, and its clients fetch until there are none.
                begin_field(output, fetch::HAS_MORE, TType::Bool)?;
                output.write_bool(false)?;
                begin_field(output, fetch::ROW_SET, TType::Struct)?;
                rows.write(output)?;
                output.write_field_stop()?;
                output.write_field_stop()
            }
        }
    }
}
