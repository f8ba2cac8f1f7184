//! Every path of decimal arithmetic agrees with arithmetic on unbounded integers.

use num_bigint::BigInt;
use skep_functions::BuiltIns;
use skep_types::decimal::{Shape, pow10};
use skep_types::function::{Argument, Call, Functions};
use skep_types::{Datum, HiveType, QueryContext, Value};

const ROWS: usize = 6;

struct Operand {
    argument: Argument,
    datum: Datum,
    values: Vec<Value>,
}

fn operand(random: &mut fastrand::Rng) -> Operand {
    let precision = random.u8(1..=38);
    let (ty, most_digits) = match random.u8(..6) {
        0 => (HiveType::Int, 9),
        1 => (HiveType::BigInt, 18),
        2 => (HiveType::decimal(precision, random.u8(..=precision)), precision),
        _ => (HiveType::decimal(precision, random.u8(..=precision.min(4))), precision),
    };
    let digits = if random.bool() { most_digits } else { random.u8(..=most_digits) };
    let limit = pow10(digits) - 1;
    let mut value = || {
        let number = match random.u8(..8) {
            0 => return Value::Null,
            1 => limit,
            2 => -limit,
            _ => random.i128(-limit..=limit),
        };
        if ty.is_integer() { Value::Int(number as i64) } else { Value::Decimal(number) }
    };
    let mut values: Vec<_> = (0..ROWS).map(|_| value()).collect();
    let (mut datum, mut constant) = (Datum::Array(Value::all_to_array(&values, &ty)), None);
    if random.u8(..3) == 0 {
        values = vec![values[0].clone(); ROWS];
        datum = Datum::Scalar(values[0].to_array(&ty));
        constant = random.bool().then(|| values[0].clone());
    }
    Operand { argument: Argument { ty, constant }, datum, values }
}

/// Computes with both operands at scale 38, and rounds once.
fn reference(name: &str, operands: [&Operand; 2], row: usize, to: Shape) -> Option<i128> {
    let power = |exponent: u8| BigInt::from(pow10(exponent));
    let [a, b] = operands.map(|operand| {
        Some(operand.values[row].as_i128()? * power(38 - Shape::of(&operand.argument.ty)?.scale))
    });
    let (a, b, one) = (a?, b?, power(38));
    let (numerator, denominator) = match name {
        "+" => (a + b, one),
        "-" => (a - b, one),
        "*" => (a * b, &one * &one),
        _ if b == BigInt::ZERO => return None,
        "/" => (a, b),
        "%" => (a % b, one),
        _ => ((a % &b + &b) % b, one),
    };
    let doubled: BigInt = numerator * power(to.scale) * 2 / denominator;
    let rounded = i128::try_from(&doubled / 2 + &doubled % 2).ok()?;
    (rounded.unsigned_abs() < pow10(to.precision) as u128).then_some(rounded)
}

#[test]
fn results_are_exact_and_rounded_once() {
    let (mut random, context) = (fastrand::Rng::with_seed(11), QueryContext::default());
    for _ in 0..3000 {
        let (left, right) = (operand(&mut random), operand(&mut random));
        let args = [left.argument.clone(), right.argument.clone()];
        if args.iter().all(|arg| arg.ty.is_integer()) {
            continue;
        }
        for name in ["+", "-", "*", "/", "%", "pmod"] {
            let bound = BuiltIns.scalar(&Call { name, args: &args, context: &context }).unwrap();
            let result =
                (bound.open)().unwrap()(&[left.datum.clone(), right.datum.clone()], ROWS).unwrap();
            assert_eq!(result.data_type(), &bound.returns.carrier_type());
            let to = Shape::of(&bound.returns).unwrap();
            for (row, value) in Value::all_from_array(&result, &bound.returns).iter().enumerate() {
                let (a, b) = (&left.values[row], &right.values[row]);
                let expected = reference(name, [&left, &right], row, to);
                assert_eq!(value.as_i128(), expected, "{a:?} {name} {b:?} of {args:?}");
            }
        }
    }
}
