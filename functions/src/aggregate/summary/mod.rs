//! Aggregates whose state grows with a group's values: percentiles, histograms and n-grams.

mod groups;
mod histogram;
mod ngrams;
mod percentile;

use crate::declaration::{Declaration, aggregate};

pub const FUNCTIONS: &[Declaration] = &[
    aggregate(
        &["percentile"],
        "percentile(integer, p), percentile(integer, array(p, ...))",
        "The exact percentile, for `p` from 0 to 1, interpolated between neighbouring values.",
        (
            "SELECT percentile(x, array(0.5, 1)) FROM (SELECT explode(array(1, 2)) AS x) t",
            "[1.5,2.0]",
        ),
        percentile::of_integers,
    ),
    aggregate(
        &["percentile_cont"],
        "percentile_cont(p) WITHIN GROUP (ORDER BY x), percentile_cont(x, p)",
        "Like `percentile`, for any numbers.",
        ("SELECT percentile_cont(x, 0.25) FROM (SELECT explode(array(0.5, 2.5)) AS x) t", "1.0"),
        percentile::continuous,
    ),
    aggregate(
        &["percentile_disc"],
        "percentile_disc(p) WITHIN GROUP (ORDER BY x), percentile_disc(x, p)",
        "The least value that a share `p` of the values do not exceed.",
        ("SELECT percentile_disc(x, 0.5) FROM (SELECT explode(array(1, 2, 3, 4)) AS x) t", "2.0"),
        percentile::discrete,
    ),
    aggregate(
        &["percentile_approx"],
        "percentile_approx(x, p [, bins]), percentile_approx(x, array(p, ...) [, bins])",
        "A percentile, for a constant `p` between 0 and 1, read off a histogram of 10,000 bins.",
        ("SELECT percentile_approx(x, 0.5) FROM (SELECT explode(array(1, 2, 3, 4)) AS x) t", "2.0"),
        histogram::percentile_approx,
    ),
    aggregate(
        &["histogram_numeric"],
        "histogram_numeric(x, bins)",
        "The centre `x` and the height `y` of each bin of a histogram that joins its closest bins.",
        (
            "SELECT histogram_numeric(x, 2) FROM (SELECT explode(array(1, 2, 9)) AS x) t",
            r#"[{"x":1.5,"y":2.0},{"x":9.0,"y":1.0}]"#,
        ),
        histogram::histogram_numeric,
    ),
    aggregate(
        &["ngrams"],
        "ngrams(words, n, k [, precision])",
        "The `k` most frequent runs of `n` words in arrays of words, or in what `sentences` gives. \
         The counts are exact, whatever the precision.",
        (
            "SELECT ngrams(array('a', 'b', 'a', 'b'), 2, 1)",
            r#"[{"ngram":["a","b"],"estfrequency":2.0}]"#,
        ),
        ngrams::ngrams,
    ),
    aggregate(
        &["context_ngrams"],
        "context_ngrams(words, context, k [, precision])",
        "Like `ngrams`, for the words that fill the NULLs of an array of words.",
        (
            "SELECT context_ngrams(array('a', 'b', 'a', 'b'), array('b', NULL), 1)",
            r#"[{"ngram":["a"],"estfrequency":1.0}]"#,
        ),
        ngrams::context_ngrams,
    ),
];
