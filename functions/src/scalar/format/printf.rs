//! `printf`, with the formats of Java's `Formatter`.

use jiff::tz::TimeZone;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Digits, print_value};
use skep_types::{Error, HiveType, Result, Value};

use super::numeral::{Numeral, Tie};
use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Input, collect, null_aware};

pub const FUNCTIONS: &[Declaration] = &[scalar(
    &["printf"],
    "printf(format, a, ...)",
    "The values by a format of Java's: `%s`, `%d`, `%f`, `%e`, `%g`, `%a`, `%x`, `%o`, `%c`, `%h` and `%b`, \
     with flags.",
    ("printf('%-4s|%05d|%,.2f', 'ab', 42, 1234.5)", "ab  |00042|1,234.50"),
    bind,
)];

#[derive(Clone)]
enum Piece {
    Text(String),
    Value(Specifier),
}

#[derive(Clone)]
struct Specifier {
    /// From 0.
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn bind(call: &Call) -> Result<BoundScalar> {
    call.count(1..)?;
    call.require(0, "text", HiveType::is_text)?;
    (1..call.args.len()).try_for_each(|index| call.require(index, "a primitive", is_primitive))?;
    // Hive hands Java a decimal as a double.
    let converted = |ty: HiveType| if ty.is_decimal() { HiveType::Double } else { ty };
    let mut types: Vec<_> = call.types().into_iter().map(converted).collect();
    types[0] = HiveType::String;
    let (mut formats, zone) = (Compiled::new(call, 0, parse)?, call.context.time_zone.clone());
    null_aware(types.clone(), HiveType::String, move |args, rows| {
        let texts = <&str>::column(args.first());
        collect(&args[..1], rows, |row| {
            let write = |piece: &Piece| match piece {
                Piece::Text(text) => Ok(text.clone()),
                Piece::Value(specifier) => {
                    let at = specifier.argument + 1;
                    let missing =
                        || Error::execution(format!("printf: the format needs value {at}"));
                    let arg = args.get(at).ok_or_else(missing)?;
                    let value = Value::from_array(
                        arg.stored(),
                        if arg.is_scalar() { 0 } else { row },
                        &types[at],
                    );
                    specifier.format(&value, &types[at], &zone)
                }
            };
            formats.with(texts.value(row), |pieces| {
                pieces.iter().map(write).collect::<Result<String>>()
            })?
        })
    })
}

fn take_while<'a>(rest: &mut &'a str, accepts: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.len() - rest.trim_start_matches(accepts).len());
    taken
}

fn parse(format: &str) -> Result<Vec<Piece>> {
    let invalid = || Error::semantic(format!("printf: invalid format '{format:.80}'"));
    let number = |rest: &mut &str| match take_while(rest, |c| c.is_ascii_digit()) {
        "" => Ok(None),
        digits => digits.parse::<u16>().map(|n| Some(usize::from(n))).map_err(|_| invalid()),
    };
    let (mut pieces, mut rest, mut ordinary, mut previous) = (Vec::new(), format, 0.., None);
    loop {
        pieces.push(Piece::Text(take_while(&mut rest, |c| c != '%').into()));
        let Some(specifier) = rest.strip_prefix('%') else { return Ok(pieces) };
        rest = specifier;
        let position = number(&mut rest)?.filter(|_| rest.starts_with('$'));
        rest = if position.is_some() { &rest[1..] } else { specifier };
        let flags = take_while(&mut rest, |c| "-#+ 0,(<".contains(c)).to_owned();
        let width = number(&mut rest)?;
        let precision = match take_while(&mut rest, |c| c == '.') {
            "" => None,
            _ => Some(number(&mut rest)?.ok_or_else(invalid)?),
        };
        let conversion = rest.chars().next().filter(char::is_ascii).ok_or_else(invalid)?;
        rest = &rest[1..];
        let mut specifier =
            Specifier { argument: 0, flags, width: width.unwrap_or(0), precision, conversion };
        let allowed = match conversion {
            '%' | 'n' => {
                pieces.push(Piece::Text(specifier.justify(if conversion == '%' {
                    "%"
                } else {
                    "\n"
                })));
                continue;
            }
            's' | 'S' | 'b' | 'B' | 'c' | 'C' | 'h' | 'H' => "-<",
            'x' | 'X' | 'o' => "-#0<",
            'd' | 'g' | 'G' => "-+ 0,(<",
            'e' | 'E' => "-#+ 0(<",
            'f' => "-#+ 0,(<",
            'a' | 'A' if precision.is_none() => "-+ <",
            'a' | 'A' | 't' | 'T' => {
                return Err(Error::unsupported(format!("%{conversion} in printf")));
            }
            _ => return Err(invalid()),
        };
        let needs_width = usize::from(specifier.has('-')) + usize::from(specifier.has('0'));
        if specifier.flags.contains(|flag| !allowed.contains(flag))
            || needs_width > width.is_some().into()
            || (precision.is_some() && "cCdxXo".contains(conversion))
        {
            return Err(invalid());
        }
        previous = match position {
            _ if specifier.has('<') => previous,
            Some(position) => position.checked_sub(1),
            None => ordinary.next(),
        };
        specifier.argument = previous.ok_or_else(invalid)?;
        pieces.push(Piece::Value(specifier));
    }
}

impl Specifier {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn justify(&self, text: &str) -> String {
        if self.has('-') {
            format!("{text:<0$}", self.width)
        } else {
            format!("{text:>0$}", self.width)
        }
    }

    fn format(&self, value: &Value, ty: &HiveType, zone: &TimeZone) -> Result<String> {
        let misfit =
            || Error::execution(format!("printf: %{} cannot print this {ty}", self.conversion));
        let cut = |text: String| text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', value) => cut(value.as_bool().unwrap_or(!value.is_null()).to_string()),
            (_, Value::Null) => cut("null".into()),
            ('s', Value::String(text)) if *ty == HiveType::String => {
                cut(String::from_utf8_lossy(text).into())
            }
            // Hive hands Java its own object, which prints so.
            ('s', Value::Binary(bytes)) => {
                cut(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "))
            }
            ('h', value) => cut(format!("{:x}", hash_code(value, ty).ok_or_else(misfit)?)),
            ('a', &Value::Double(number)) if number.0.is_finite() => {
                self.signed(number.0.is_sign_negative(), &hexadecimal(number.0.abs()), false)
            }
            ('s', value) => cut(print_value(value, ty, zone)),
            ('c', &Value::Int(code)) if *ty != HiveType::BigInt => {
                char::from_u32(code as u32).ok_or_else(misfit)?.into()
            }
            ('d', &Value::Int(number)) => {
                let numeral = Numeral::from(Digits { digits: number.into(), exponent: 0 });
                self.signed(number < 0, &numeral.whole(1, self.group()), true)
            }
            (radix @ ('x' | 'o'), &Value::Int(number)) => {
                let bytes = ty.carrier_type().primitive_width().unwrap_or(8);
                let bits = number as u64 & u64::MAX >> (64 - 8 * bytes);
                let (prefix, digits) = if radix == 'x' {
                    ("0x", format!("{bits:x}"))
                } else {
                    ("0", format!("{bits:o}"))
                };
                self.zero_padded(if self.has('#') { prefix } else { "" }, &digits, "")
            }
            ('a' | 'e' | 'f' | 'g', &Value::Double(number)) => match Digits::of_double(number.0) {
                Some(digits) => {
                    self.signed(number.0.is_sign_negative(), &self.floating(digits.into()), true)
                }
                None if number.0.is_nan() => "NaN".into(),
                None => self.signed(number.0 < 0.0, "Infinity", false),
            },
            _ => return Err(misfit()),
        };
        Ok(self.justify(&if self.conversion.is_uppercase() { text.to_uppercase() } else { text }))
    }

    fn group(&self) -> Option<usize> {
        self.has(',').then_some(3)
    }

    fn signed(&self, negative: bool, digits: &str, zeros: bool) -> String {
        let (before, after) = match negative {
            true if self.has('(') => ("(", ")"),
            true => ("-", ""),
            false => {
                (["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or(""), "")
            }
        };
        if zeros {
            self.zero_padded(before, digits, after)
        } else {
            [before, digits, after].concat()
        }
    }

    fn zero_padded(&self, before: &str, digits: &str, after: &str) -> String {
        let width =
            if self.has('0') { self.width.saturating_sub(before.len() + after.len()) } else { 0 };
        format!("{before}{digits:0>width$}{after}")
    }

    fn floating(&self, mut numeral: Numeral) -> String {
        let precision = self.precision.unwrap_or(6) as i32;
        let exponent = |numeral: &Numeral| if numeral.is_zero() { 0 } else { numeral.point - 1 };
        let fixed = |numeral: &Numeral, places: i32| {
            let point = if places > 0 || self.has('#') { "." } else { "" };
            numeral.whole(1, self.group()) + point + &numeral.fraction(places as usize)
        };
        let significant = match self.conversion {
            'f' => {
                numeral.round(precision, |_| Tie::Up);
                return fixed(&numeral, precision);
            }
            'e' | 'E' => precision + 1,
            _ => precision.max(1),
        };
        numeral.round(significant - numeral.point, |_| Tie::Up);
        let exponent = exponent(&numeral);
        if matches!(self.conversion, 'g' | 'G') && (-4..significant).contains(&exponent) {
            return fixed(&numeral, significant - 1 - exponent);
        }
        numeral.point -= exponent;
        format!("{}e{exponent:+03}", fixed(&numeral, significant - 1))
    }
}

/// Java's `hashCode`.
fn hash_code(value: &Value, ty: &HiveType) -> Option<u32> {
    let fold = |bits: u64| (bits ^ bits >> 32) as u32;
    Some(match *value {
        Value::Boolean(value) => {
            if value {
                1231
            } else {
                1237
            }
        }
        Value::Int(number) if *ty == HiveType::BigInt => fold(number as u64),
        Value::Int(number) => number as u32,
        Value::Double(number) if *ty == HiveType::Float => (number.0 as f32).to_bits(),
        Value::Double(number) => fold(number.into()),
        Value::String(ref text) => String::from_utf8_lossy(text)
            .encode_utf16()
            .fold(0, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into())),
        _ => return None,
    })
}

/// Java's `Double.toHexString` of a finite magnitude.
fn hexadecimal(magnitude: f64) -> String {
    let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let exponent = if magnitude == 0.0 { 0 } else { biased.max(1) as i64 - 1023 };
    let digits = format!("{fraction:013x}");
    format!("0x{}.{:0<1}p{exponent}", biased.min(1), digits.trim_end_matches('0'))
}
