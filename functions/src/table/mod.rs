//! Functions that make rows of a row.

mod explode;
mod names;
mod repeat;
mod tuple;

use crate::declaration::{Declaration, Group, table};

pub const GROUPS: &[Group] = &[("Table functions", FUNCTIONS)];

const FUNCTIONS: &[Declaration] = &[
    table(
        &["explode"],
        "explode(array), explode(map)",
        "A row for each member of an array, in `col`, or for each entry of a map, in `key` and \
         `value`.",
        ("SELECT explode(array(5, 7))", "5\n7"),
        explode::explode,
    ),
    table(
        &["posexplode"],
        "posexplode(array), posexplode(map)",
        "Like `explode`, after each member's position from 0 in `pos`. An array's member is `val`.",
        ("SELECT posexplode(array('a', 'b'))", "0\ta\n1\tb"),
        explode::posexplode,
    ),
    table(
        &["inline"],
        "inline(array of structs)",
        "A row for each struct, with a column for each field.",
        ("SELECT inline(array(struct(1, 'a'), struct(2, 'b')))", "1\ta\n2\tb"),
        explode::inline,
    ),
    table(
        &["stack"],
        "stack(n, value, ...)",
        "The values, laid out in `n` rows of `col0`, `col1` and so on. NULLs fill the last rows.",
        ("SELECT stack(2, 1, 'a', 2)", "1\ta\n2\tNULL"),
        repeat::stack,
    ),
    table(
        &["replicate_rows"],
        "replicate_rows(n, value, ...)",
        "`n` rows, each of all the arguments.",
        ("SELECT replicate_rows(2L, 'a')", "2\ta\n2\ta"),
        repeat::replicate_rows,
    ),
    table(
        &["json_tuple"],
        "json_tuple(json, key, ...)",
        "One row of the values of a JSON object's keys, as text, in `c0`, `c1` and so on.",
        (r#"SELECT json_tuple('{"a":1,"b":[2]}', 'b', 'c')"#, "[2]\tNULL"),
        tuple::json_tuple,
    ),
    table(
        &["parse_url_tuple"],
        "parse_url_tuple(url, part, ...)",
        "One row of the parts of a URL that `parse_url` knows. `QUERY:key` is one key's value.",
        ("SELECT parse_url_tuple('https://example.org/a?q=bee', 'PATH', 'QUERY:q')", "/a\tbee"),
        tuple::parse_url_tuple,
    ),
];
