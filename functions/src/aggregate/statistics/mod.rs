//! Variance, covariance, correlation and linear regression.

mod moments;
mod pairs;

use skep_types::function::{BoundAggregate, Call};
use skep_types::{HiveType, Result};

use super::basic::{average, count};
use crate::arguments::Arguments;
use crate::declaration::{Declaration, aggregate};
use moments::{CoMoments, Spread, bound};
use pairs::{of_pairs, pair_types};

/// A query of `call` over x = 1, 2, 3 and y = 3, 5, 7.
macro_rules! of_points {
    ($call:literal) => {
        concat!("SELECT ", $call, " FROM (SELECT stack(3, 1, 3, 2, 5, 3, 7) AS (x, y)) t")
    };
}

pub const FUNCTIONS: &[Declaration] = &[
    aggregate(
        &["var_pop", "variance"],
        "var_pop(x)",
        "The variance of a population.",
        (of_points!("var_pop(x * 3)"), "6.0"),
        |call| spread(call, |s| s.variance(0.0)),
    ),
    aggregate(
        &["var_samp"],
        "var_samp(x)",
        "The variance of a sample: NULL for fewer than two values.",
        (of_points!("var_samp(y)"), "4.0"),
        |call| spread(call, |s| s.variance(1.0)),
    ),
    aggregate(
        &["stddev_pop", "std", "stddev"],
        "stddev_pop(x)",
        "The standard deviation of a population.",
        (of_points!("round(stddev_pop(y), 3)"), "1.633"),
        |call| spread(call, |s| s.variance(0.0).map(f64::sqrt)),
    ),
    aggregate(
        &["stddev_samp"],
        "stddev_samp(x)",
        "The standard deviation of a sample: NULL for fewer than two values.",
        (of_points!("stddev_samp(y)"), "2.0"),
        |call| spread(call, |s| s.variance(1.0).map(f64::sqrt)),
    ),
    aggregate(
        &["covar_pop"],
        "covar_pop(y, x)",
        "The covariance of a population. Like all functions of pairs, it skips a pair with a NULL.",
        (of_points!("covar_pop(y, x * 3)"), "4.0"),
        |call| paired(call, |m| (m.count > 0.0).then(|| m.xy / m.count)),
    ),
    aggregate(
        &["covar_samp"],
        "covar_samp(y, x)",
        "The covariance of a sample: NULL for fewer than two pairs.",
        (of_points!("covar_samp(y, x)"), "2.0"),
        |call| paired(call, |m| (m.count > 1.0).then(|| m.xy / (m.count - 1.0))),
    ),
    aggregate(
        &["corr"],
        "corr(y, x)",
        "Pearson's correlation: NULL if either value is always the same.",
        (of_points!("round(corr(y, -x), 3)"), "-1.0"),
        |call| {
            paired(call, |m| (m.xx != 0.0 && m.yy != 0.0).then(|| m.xy / m.yy.sqrt() / m.xx.sqrt()))
        },
    ),
    aggregate(
        &["regr_slope"],
        "regr_slope(y, x)",
        "The slope of the least-squares line.",
        (of_points!("regr_slope(y, x)"), "2.0"),
        |call| paired(call, CoMoments::slope),
    ),
    aggregate(
        &["regr_intercept"],
        "regr_intercept(y, x)",
        "Where the least-squares line meets x = 0.",
        (of_points!("regr_intercept(y, x)"), "1.0"),
        |call| paired(call, |m| Some(m.y_mean - m.slope()? * m.x_mean)),
    ),
    aggregate(
        &["regr_r2"],
        "regr_r2(y, x)",
        "The share of the variance of y that the least-squares line explains.",
        (of_points!("regr_r2(y, x)"), "1.0"),
        |call| {
            paired(call, |m| {
                m.slope().map(|_| if m.yy == 0.0 { 1.0 } else { m.xy * m.xy / m.xx / m.yy })
            })
        },
    ),
    aggregate(
        &["regr_sxy"],
        "regr_sxy(y, x)",
        "The sum of the products of the distances of x and y from their means.",
        (of_points!("regr_sxy(y, x)"), "4.0"),
        |call| paired(call, |m| (m.count > 0.0).then_some(m.xy)),
    ),
    aggregate(
        &["regr_sxx"],
        "regr_sxx(y, x)",
        "The sum of the squares of the distances of x from its mean.",
        (of_points!("regr_sxx(y, x)"), "2.0"),
        |call| of_pairs(call, 1, squares),
    ),
    aggregate(
        &["regr_syy"],
        "regr_syy(y, x)",
        "The sum of the squares of the distances of y from its mean.",
        (of_points!("regr_syy(y, x)"), "8.0"),
        |call| of_pairs(call, 0, squares),
    ),
    aggregate(
        &["regr_avgx"],
        "regr_avgx(y, x)",
        "The mean of x.",
        (of_points!("regr_avgx(y, x)"), "2.0"),
        |call| of_pairs(call, 1, average::bind),
    ),
    aggregate(
        &["regr_avgy"],
        "regr_avgy(y, x)",
        "The mean of y.",
        (of_points!("regr_avgy(y, x)"), "5.0"),
        |call| of_pairs(call, 0, average::bind),
    ),
    aggregate(
        &["regr_count"],
        "regr_count(y, x)",
        "The number of pairs without a NULL.",
        (of_points!("regr_count(y, x)"), "3"),
        |call| of_pairs(call, 0, count::bind),
    ),
];

fn spread(call: &Call, result: fn(&Spread) -> Option<f64>) -> Result<BoundAggregate> {
    call.count(1..=1)?;
    let accepts = |ty: &HiveType| ty.is_numeric() || ty.is_text() || *ty == HiveType::Timestamp;
    call.require(0, "a number or text", accepts)?;
    Ok(bound(1, result))
}

fn paired(call: &Call, result: fn(&CoMoments) -> Option<f64>) -> Result<BoundAggregate> {
    pair_types(call)?;
    Ok(bound(2, result))
}

fn squares(call: &Call) -> Result<BoundAggregate> {
    spread(call, |spread| (spread.count > 0.0).then_some(spread.squares))
}
