//! The static methods that `reflect` calls.

use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha256, Sha512};
use skep_types::Value;
use skep_types::text::{Charset, parse_double, parse_float};

use super::method::{Args, Method, methods};
use crate::scalar::digest::write_digest;
use crate::scalar::{url_coding, uuid};

pub fn of_class(class: &str) -> &'static [Method] {
    match class {
        "java.lang.Math" | "java.lang.StrictMath" => MATH,
        "java.lang.Integer" => INTEGER,
        "java.lang.Long" => LONG,
        "java.lang.Double" => DOUBLE,
        "java.lang.Float" => FLOAT,
        "java.lang.Boolean" => BOOLEAN,
        "java.lang.String" => STRING,
        "java.lang.System" => methods! { currentTimeMillis() -> Long = |a| a.now; },
        "java.net.URLDecoder" => URL_DECODER,
        "java.net.URLEncoder" => URL_ENCODER,
        "java.util.UUID" => UUID,
        "org.apache.commons.codec.digest.DigestUtils" => DIGESTS,
        _ => &[],
    }
}

/// Those whose result changes from call to call.
pub const VOLATILE: [&str; 2] = ["random", "randomUUID"];

const MATH: &[Method] = methods! {
    abs(Int) -> Int = |a| a.int(0)?.wrapping_abs();
    abs(Long) -> Long = |a| a.long(0)?.wrapping_abs();
    abs(Float) -> Float = |a| a.double(0)?.abs();
    abs(Double) -> Double = |a| a.double(0)?.abs();
    max(Int, Int) -> Int = |a| a.int(0)?.max(a.int(1)?);
    max(Long, Long) -> Long = |a| a.long(0)?.max(a.long(1)?);
    max(Float, Float) -> Float = |a| -least(-a.double(0)?, -a.double(1)?);
    max(Double, Double) -> Double = |a| -least(-a.double(0)?, -a.double(1)?);
    min(Int, Int) -> Int = |a| a.int(0)?.min(a.int(1)?);
    min(Long, Long) -> Long = |a| a.long(0)?.min(a.long(1)?);
    min(Float, Float) -> Float = |a| least(a.double(0)?, a.double(1)?);
    min(Double, Double) -> Double = |a| least(a.double(0)?, a.double(1)?);
    floorDiv(Int, Int) -> Int = |a| floor_div(a.long(0)?, a.long(1)?)?.0 as i32;
    floorDiv(Long, Long) -> Long = |a| floor_div(a.long(0)?, a.long(1)?)?.0;
    floorMod(Int, Int) -> Int = |a| floor_div(a.long(0)?, a.long(1)?)?.1;
    floorMod(Long, Long) -> Long = |a| floor_div(a.long(0)?, a.long(1)?)?.1;
    round(Float) -> Int = |a| half_up(a.double(0)?) as i32;
    round(Double) -> Long = |a| half_up(a.double(0)?) as i64;
    rint(Double) -> Double = |a| a.double(0)?.round_ties_even();
    floor(Double) -> Double = |a| a.double(0)?.floor();
    ceil(Double) -> Double = |a| a.double(0)?.ceil();
    signum(Double) -> Double = |a| a.double(0).map(|x| if x == 0.0 { x } else { x.signum() })?;
    sqrt(Double) -> Double = |a| a.double(0)?.sqrt();
    cbrt(Double) -> Double = |a| a.double(0)?.cbrt();
    pow(Double, Double) -> Double = |a| power(a.double(0)?, a.double(1)?);
    hypot(Double, Double) -> Double = |a| a.double(0)?.hypot(a.double(1)?);
    exp(Double) -> Double = |a| a.double(0)?.exp();
    expm1(Double) -> Double = |a| a.double(0)?.exp_m1();
    log(Double) -> Double = |a| a.double(0)?.ln();
    log10(Double) -> Double = |a| a.double(0)?.log10();
    log1p(Double) -> Double = |a| a.double(0)?.ln_1p();
    sin(Double) -> Double = |a| a.double(0)?.sin();
    cos(Double) -> Double = |a| a.double(0)?.cos();
    tan(Double) -> Double = |a| a.double(0)?.tan();
    asin(Double) -> Double = |a| a.double(0)?.asin();
    acos(Double) -> Double = |a| a.double(0)?.acos();
    atan(Double) -> Double = |a| a.double(0)?.atan();
    atan2(Double, Double) -> Double = |a| a.double(0)?.atan2(a.double(1)?);
    sinh(Double) -> Double = |a| a.double(0)?.sinh();
    cosh(Double) -> Double = |a| a.double(0)?.cosh();
    tanh(Double) -> Double = |a| a.double(0)?.tanh();
    toRadians(Double) -> Double = |a| a.double(0)? / 180.0 * std::f64::consts::PI;
    toDegrees(Double) -> Double = |a| a.double(0)? * 180.0 / std::f64::consts::PI;
    random() -> Double = |_| fastrand::f64();
};

const INTEGER: &[Method] = methods! {
    parseInt(Text) -> Int = |a| narrow(parse(&a.text(0)?, 10)?)?;
    parseInt(Text, Int) -> Int = |a| narrow(parse(&a.text(0)?, a.int(1)?)?)?;
    valueOf(Text) -> Int = |a| narrow(parse(&a.text(0)?, 10)?)?;
    valueOf(Text, Int) -> Int = |a| narrow(parse(&a.text(0)?, a.int(1)?)?)?;
    valueOf(Int) -> Int = |a| a.int(0)?;
    decode(Text) -> Int = |a| narrow(decode(&a.text(0)?)?)?;
    toString(Int) -> Int = |a| a.int(0)?;
    toString(Int, Int) -> Text = |a| in_radix(a.long(0)?, a.int(1)?);
    toHexString(Int) -> Text = |a| format!("{:x}", a.int(0)?);
    toOctalString(Int) -> Text = |a| format!("{:o}", a.int(0)?);
    toBinaryString(Int) -> Text = |a| format!("{:b}", a.int(0)?);
    bitCount(Int) -> Int = |a| i64::from(a.int(0)?.count_ones());
    signum(Int) -> Int = |a| a.int(0)?.signum();
    compare(Int, Int) -> Int = |a| a.int(0)?.cmp(&a.int(1)?) as i32;
};

const LONG: &[Method] = methods! {
    parseLong(Text) -> Long = |a| parse(&a.text(0)?, 10)?;
    parseLong(Text, Int) -> Long = |a| parse(&a.text(0)?, a.int(1)?)?;
    valueOf(Text) -> Long = |a| parse(&a.text(0)?, 10)?;
    valueOf(Text, Int) -> Long = |a| parse(&a.text(0)?, a.int(1)?)?;
    valueOf(Long) -> Long = |a| a.long(0)?;
    decode(Text) -> Long = |a| decode(&a.text(0)?)?;
    toString(Long) -> Long = |a| a.long(0)?;
    toString(Long, Int) -> Text = |a| in_radix(a.long(0)?, a.int(1)?);
    toUnsignedString(Long) -> Text = |a| a.long(0)?.cast_unsigned().to_string();
    toHexString(Long) -> Text = |a| format!("{:x}", a.long(0)?);
    toOctalString(Long) -> Text = |a| format!("{:o}", a.long(0)?);
    toBinaryString(Long) -> Text = |a| format!("{:b}", a.long(0)?);
    bitCount(Long) -> Int = |a| i64::from(a.long(0)?.count_ones());
    signum(Long) -> Int = |a| a.long(0)?.signum();
    compare(Long, Long) -> Int = |a| a.long(0)?.cmp(&a.long(1)?) as i32;
};

const DOUBLE: &[Method] = methods! {
    parseDouble(Text) -> Double = |a| parse_double(a.bytes(0)?)?;
    valueOf(Text) -> Double = |a| parse_double(a.bytes(0)?)?;
    valueOf(Double) -> Double = |a| a.double(0)?;
    toString(Double) -> Double = |a| a.double(0)?;
    isNaN(Double) -> Boolean = |a| a.double(0)?.is_nan();
    isInfinite(Double) -> Boolean = |a| a.double(0)?.is_infinite();
    longBitsToDouble(Long) -> Double = |a| f64::from_bits(a.long(0)?.cast_unsigned());
};

const FLOAT: &[Method] = methods! {
    parseFloat(Text) -> Float = |a| f64::from(parse_float(a.bytes(0)?)?);
    valueOf(Text) -> Float = |a| f64::from(parse_float(a.bytes(0)?)?);
    intBitsToFloat(Int) -> Float = |a| f64::from(f32::from_bits(a.int(0)?.cast_unsigned()));
};

const BOOLEAN: &[Method] = methods! {
    parseBoolean(Text) -> Boolean = |a| a.bytes(0).is_some_and(|b| b.eq_ignore_ascii_case(b"true"));
    valueOf(Text) -> Boolean = |a| a.bytes(0).is_some_and(|b| b.eq_ignore_ascii_case(b"true"));
};

const STRING: &[Method] = methods! {
    valueOf(Boolean) -> Text = |a| a.values[0].as_bool().map_or("null".into(), |b| b.to_string());
    valueOf(Object) -> Text = |a| a.text(0).as_deref().unwrap_or("null");
    // Hive calls a method that is not static on a new object, which here is empty.
    isEmpty() -> Boolean = |_| true;
};

const URL_DECODER: &[Method] = methods! {
    decode(Text) -> Text = |a| written(|out| url_coding::decode(&a.text(0)?, Charset::UTF_8, out))?;
    decode(Text, Text) -> Text = |a| written(|out| url_coding::decode(&a.text(0)?, charset(a)?, out))?;
};

const URL_ENCODER: &[Method] = methods! {
    encode(Text) -> Text = |a| url_encoded(&a.text(0)?, Charset::UTF_8)?;
    encode(Text, Text) -> Text = |a| url_encoded(&a.text(0)?, charset(a)?)?;
};

const UUID: &[Method] = methods! {
    randomUUID() -> Text = |_| uuid::random();
    nameUUIDFromBytes(Bytes) -> Text =
        |a| uuid::of_version(3, u128::from_be_bytes(Md5::digest(a.bytes(0)?).into()));
    fromString(Text) -> Text = |a| uuid::spelled(parse_uuid(&a.text(0)?)?);
};

const DIGESTS: &[Method] = methods! {
    md5Hex(Text) -> Text = |a| hex::<Md5>(a)?;
    md5Hex(Bytes) -> Text = |a| hex::<Md5>(a)?;
    shaHex(Text) -> Text = |a| hex::<Sha1>(a)?;
    sha1Hex(Text) -> Text = |a| hex::<Sha1>(a)?;
    sha256Hex(Text) -> Text = |a| hex::<Sha256>(a)?;
    sha256Hex(Bytes) -> Text = |a| hex::<Sha256>(a)?;
    sha512Hex(Text) -> Text = |a| hex::<Sha512>(a)?;
};

fn written(write: impl FnOnce(&mut Vec<u8>) -> Option<()>) -> Option<Value> {
    let mut text = Vec::new();
    write(&mut text).map(|()| Value::String(text))
}

fn charset(args: &Args) -> Option<Charset> {
    let name = args.text(1)?;
    if name.eq_ignore_ascii_case("utf-8") { Some(Charset::UTF_8) } else { Charset::named(&name) }
}

fn url_encoded(text: &str, charset: Charset) -> Option<Value> {
    written(|out| {
        url_coding::encode(skep_types::text::Padded::new(text.as_bytes()), charset, out);
        Some(())
    })
}

fn hex<D: Digest>(args: &Args) -> Option<Value> {
    written(|out| args.bytes(0).map(|data| write_digest::<D>(data, out)))
}

/// NaN wins, and -0.0 is below 0.0.
fn least(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

fn half_up(x: f64) -> f64 {
    if x - x.floor() >= 0.5 { x.floor() + 1.0 } else { x.floor() }
}

/// C gives 1 for some powers of 1 and -1 that Java leaves undefined.
fn power(base: f64, exponent: f64) -> f64 {
    if base.abs() == 1.0 && !exponent.is_finite() { f64::NAN } else { base.powf(exponent) }
}

/// The quotient, rounded down, and the remainder.
fn floor_div(a: i64, b: i64) -> Option<(i64, i64)> {
    let (quotient, rest) = (b != 0).then(|| (a.wrapping_div(b), a.wrapping_rem(b)))?;
    Some(if rest != 0 && (rest < 0) != (b < 0) {
        (quotient - 1, rest + b)
    } else {
        (quotient, rest)
    })
}

fn narrow(value: i64) -> Option<i32> {
    value.try_into().ok()
}

fn parse(text: &str, radix: i32) -> Option<i64> {
    (2..=36).contains(&radix).then(|| i64::from_str_radix(text, radix.cast_unsigned()).ok())?
}

/// A sign, and then `0x` or `#` for base 16, or `0` for base 8.
fn decode(text: &str) -> Option<i64> {
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let prefixes = [("0x", 16), ("0X", 16), ("#", 16), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes.into_iter().find_map(|(prefix, radix)| {
        Some((rest.strip_prefix(prefix).filter(|digits| !digits.is_empty())?, radix))
    })?;
    parse(&format!("{}{digits}", if sign.is_empty() { "+" } else { sign }), radix)
}

/// Java takes a radix that it does not have for 10.
fn in_radix(value: i64, radix: i32) -> String {
    let radix = if (2..=36).contains(&radix) { radix.cast_unsigned() } else { 10 };
    let base = u64::from(radix);
    let parts =
        std::iter::successors(Some(value.unsigned_abs()), |n| Some(n / base).filter(|n| *n > 0));
    let digits = parts.filter_map(|n| char::from_digit((n % base) as u32, radix));
    Vec::from_iter(digits.chain((value < 0).then_some('-'))).into_iter().rev().collect()
}

/// Each of the five parts may lack its leading zeros.
fn parse_uuid(text: &str) -> Option<u128> {
    let parts: [&str; 5] = Vec::from_iter(text.split('-')).try_into().ok()?;
    parts.into_iter().zip([32, 16, 16, 16, 48]).try_fold(0, |bits: u128, (part, width)| {
        Some(bits << width | u128::from_str_radix(part, 16).ok().filter(|n| n >> width == 0)?)
    })
}
