//! Gives edges a column of places for each nested column that they only carry.

use std::borrow::Cow;

use skep_dag::{Column, ColumnId, Dag, EdgeId, EdgeKind, Expr, Input, Join, Operator};
use skep_types::HiveType;
use skep_types::shortcuts::Shortcut;

/// No plan has so many columns that this bit is in an id.
const PLACE_BIT: u32 = 1 << 31;

/// The column whose places this one holds, if it holds any.
pub fn parked_at(place: ColumnId) -> Option<ColumnId> {
    (place.0 & PLACE_BIT != 0).then_some(ColumnId(place.0 & !PLACE_BIT))
}

pub fn with_places(dag: &Dag) -> Cow<'_, Dag> {
    let mut changed = Cow::Borrowed(dag);
    if !Shortcut::ParkedArrays.is_on() || !may_repeat_values(dag) {
        return changed;
    }
    for (index, edge) in dag.edges.iter().enumerate() {
        let read = match &edge.kind {
            EdgeKind::Sort { keys, .. } => Vec::from_iter(keys.iter().map(|key| &key.expr)),
            EdgeKind::Window(window) => (window.partition_by.iter())
                .chain(window.order_by.iter().map(|key| &key.expr))
                .chain(window.calls.iter().flat_map(|call| &call.args))
                .collect(),
            EdgeKind::OneToOne(_) => Vec::new(),
            _ => continue,
        };
        let is_joined = dag.vertices.iter().any(|vertex| {
            shuffled(&vertex.input).is_some_and(|(sides, _)| sides.contains(&EdgeId(index)))
        });
        let places = places(&edge.columns, &read);
        if !places.is_empty() && !is_joined {
            changed.to_mut().edges[index].columns.extend(places);
        }
    }
    for (index, vertex) in dag.vertices.iter().enumerate() {
        let Some((sides, join)) = shuffled(&vertex.input) else { continue };
        let keys = join.keys.iter().flat_map(|key| [&key.probe, &key.build]);
        let read = Vec::from_iter(keys.chain(&join.residual));
        for side in sides.into_iter().filter(|_| join.searches.is_empty()) {
            let mut carried = dag.edges[side.0].columns.clone();
            carried.retain(|column| join.output.contains(column));
            for place in places(&carried, &read) {
                let dag = changed.to_mut();
                dag.edges[side.0].columns.push(place.clone());
                if let Input::ShuffleJoin { join, .. } = &mut dag.vertices[index].input {
                    join.output.push(place);
                }
            }
        }
    }
    changed
}

fn shuffled(input: &Input) -> Option<([EdgeId; 2], &Join)> {
    let Input::ShuffleJoin { probe, build, join, .. } = input else { return None };
    Some(([*probe, *build], join))
}

fn may_repeat_values(dag: &Dag) -> bool {
    let repeats =
        |operator: &Operator| matches!(operator, Operator::MapJoin { .. } | Operator::Generate(_));
    dag.edges.iter().any(|edge| matches!(edge.kind, EdgeKind::Window(_)))
        || dag
            .vertices
            .iter()
            .any(|vertex| shuffled(&vertex.input).is_some() || vertex.operators.iter().any(repeats))
}

/// For the nested `columns` that no expression reads.
fn places(columns: &[Column], read: &[&Expr]) -> Vec<Column> {
    let is_carried = |column: &&Column| {
        column.ty.is_complex() && read.iter().all(|expr| !expr.columns().contains(&column.id))
    };
    let place =
        |column: &Column| Column { id: ColumnId(column.id.0 | PLACE_BIT), ty: HiveType::Int };
    columns.iter().filter(is_carried).map(place).collect()
}
