//! Hive's types as JDBC describes them.

use std::sync::Arc;

use skep_types::{HiveType, Value};

use super::listing::{Listing, Row, numbers, texts};

const OF_TYPES: &str = "TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX \
    CREATE_PARAMS NULLABLE:smallint CASE_SENSITIVE:boolean SEARCHABLE:smallint \
    UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean AUTO_INCREMENT:boolean LOCAL_TYPE_NAME \
    MINIMUM_SCALE:smallint MAXIMUM_SCALE:smallint SQL_DATA_TYPE:int SQL_DATETIME_SUB:int \
    NUM_PREC_RADIX:int";

/// JDBC's `typeSearchable`.
const SEARCHABLE: i64 = 3;

pub(super) struct JdbcType {
    /// Its number in `java.sql.Types`.
    pub code: i64,
    pub size: Option<i64>,
    /// After the point.
    pub digits: Option<i64>,
    pub radix: Option<i64>,
}

pub(super) fn jdbc_type(ty: &HiveType) -> JdbcType {
    let unbounded = Some(i32::MAX.into());
    let (code, size, digits) = match *ty {
        HiveType::Void => (0, None, None),
        HiveType::Boolean => (16, None, Some(0)),
        HiveType::TinyInt => (-6, Some(3), Some(0)),
        HiveType::SmallInt => (5, Some(5), Some(0)),
        HiveType::Int => (4, Some(10), Some(0)),
        HiveType::BigInt => (-5, Some(19), Some(0)),
        HiveType::Float => (6, Some(7), Some(7)),
        HiveType::Double => (8, Some(15), Some(15)),
        HiveType::Decimal { precision, scale } => (3, Some(precision.into()), Some(scale.into())),
        HiveType::String => (12, unbounded, None),
        HiveType::Char(length) => (1, Some(length.into()), None),
        HiveType::Varchar(length) => (12, Some(length.into()), None),
        HiveType::Binary => (-2, unbounded, None),
        HiveType::Date => (91, Some(10), None),
        HiveType::Timestamp => (93, Some(29), Some(9)),
        HiveType::TimestampLocalTz => (1111, Some(31), None),
        HiveType::Array(_) => (2003, None, None),
        HiveType::Map(..) => (2000, None, None),
        HiveType::Struct(_) => (2002, None, None),
        _ => (1111, None, None),
    };
    JdbcType { code, size, digits, radix: ty.is_numeric().then_some(10) }
}

/// In capitals, without its length or members.
pub(super) fn bare_name(ty: &HiveType) -> String {
    ty.to_string().split(['(', '<']).next().unwrap_or_default().to_uppercase()
}

pub(super) fn all_types() -> Listing {
    use HiveType::*;
    let any = || Arc::new(Int);
    let widest = HiveType::decimal(HiveType::MAX_PRECISION, 0);
    let numbers = [Void, Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double];
    let times = [Date, Timestamp, TimestampLocalTz, IntervalYearMonth, IntervalDayTime];
    let complex = [Array(any()), Map(any(), any()), Struct([].into()), Union([].into())];
    let primitive =
        [&numbers[..], &[String, Char(1), Varchar(1)], &times, &[Binary, widest]].concat();
    let rows = primitive.iter().map(|ty| type_row(ty, SEARCHABLE));
    Listing::new(OF_TYPES, rows.chain(complex.iter().map(|ty| type_row(ty, 0))).collect())
}

fn type_row(ty: &HiveType, searchable: i64) -> Row {
    let JdbcType { code, size, radix, .. } = jdbc_type(ty);
    let numbers = numbers([
        ("DATA_TYPE", Some(code)),
        ("PRECISION", radix.and(size)),
        ("NULLABLE", Some(1)),
        ("SEARCHABLE", Some(searchable)),
        ("MINIMUM_SCALE", Some(0)),
        ("MAXIMUM_SCALE", Some(0)),
        ("NUM_PREC_RADIX", radix),
    ]);
    let flags = [
        ("CASE_SENSITIVE", *ty == HiveType::String),
        ("UNSIGNED_ATTRIBUTE", radix.is_none()),
        ("FIXED_PREC_SCALE", false),
        ("AUTO_INCREMENT", false),
    ];
    let flags = flags.map(|(name, flag)| (name, Value::Boolean(flag))).into();
    [texts([("TYPE_NAME", &bare_name(ty))]), numbers, flags].concat()
}
