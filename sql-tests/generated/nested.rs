//! Queries that take a table's own arrays and maps apart, or put one array beside many rows.

use super::draw::Draw;
use super::table::{Column, Table};
use super::values::Type;

pub fn queries(draw: &Draw, table: &Table) -> Vec<String> {
    let unnested = table.columns.iter().filter_map(|column| unnested(draw, table, column));
    unnested.chain(draw.one_in(2).then(|| shared(draw, table))).collect()
}

/// One scalar of each member, beside the collection itself or without it.
fn unnested(draw: &Draw, table: &Table, column: &Column) -> Option<String> {
    let Column { name, ty, scalars, .. } = column;
    let made = match ty {
        Type::Array(_) => "member",
        Type::Map(..) => "k, member",
        _ => return None,
    };
    let within =
        scalars.get(draw.number(..scalars.len().max(1))).and_then(|(path, _)| path.split_once(']'));
    let member = format!("member{}", within.map_or("", |(_, rest)| rest));
    let (outer, beside) =
        (draw.pick(&["", "OUTER"]), draw.pick(&["id", name, &format!("size({name})")]).to_owned());
    let filter = draw.pick(&["true", "hash(id) % 3 = 0", "hash(id) % 97 = 1"]);
    let table = &table.name;
    Some(format!(
        "SELECT {member}, {beside} FROM {table} LATERAL VIEW {outer} explode({name}) v AS {made} WHERE {filter}"
    ))
}

/// A window's large arrays, through an edge that stores them.
fn shared(draw: &Draw, table: &Table) -> String {
    let (parts, source) = (draw.pick(&["1", "n % 2", "n < 5"]), format!("{}_source", table.name));
    let member = draw.pick(&["CAST(n AS BIGINT)", "CAST(n AS STRING)"]);
    let rows = format!(
        "(SELECT n, {member} AS m, collect_list({member}) OVER (PARTITION BY {parts}) AS a FROM {source} WHERE n < 400) s"
    );
    let stored = draw.pick(&[
        format!("SELECT *, rank() OVER (ORDER BY n % 7) AS r FROM {rows}"),
        format!("SELECT *, 0 AS r FROM {rows} ORDER BY n % 7, n LIMIT 300"),
        format!("SELECT s.*, o.n AS r FROM {rows} FULL JOIN (SELECT n FROM {source} WHERE n < 20) o ON s.n = o.n + 390"),
    ]);
    format!(
        "SELECT n, r, size(a), array_contains(a, m), size(if(n % 3 = 0, a, NULL)) FROM ({stored}) t"
    )
}
