//! `to_json`.

use skep_types::function::{BoundScalar, Call};
use skep_types::json::encoder;
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::kernel::{strict, write_each};

pub fn to_json(call: &Call) -> Result<BoundScalar> {
    call.count(1..=1)?;
    let (ty, zone) = (call.ty(0).clone(), call.context.time_zone.clone());
    strict(call.types(), HiveType::String, move |args, rows| {
        let array = args[0].to_array(rows)?;
        write_each(args, rows, encoder(&array, &ty, &zone))
    })
}
