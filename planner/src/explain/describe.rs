//! What each step of a DAG does, in words.

use foldhash::HashMap;
use skep_dag::{
    Dag, EdgeId, EdgeKind, Input, Join, JoinKind, Limit, Operator, Profile, Scan, ScanSource,
    Vertex,
};

use super::description::{Description, Step, VertexDescription, bytes, count};
use super::expr::{Printer, list};
use super::notes::{Note, Notes};
use crate::plan::ColumnNames;

/// A step's title and details.
type Words = (&'static str, Vec<(&'static str, String)>);

struct Describer<'a> {
    dag: &'a Dag,
    notes: &'a Notes,
    printer: Printer<'a>,
    /// For each edge.
    producers: Vec<Vec<usize>>,
    readers: Vec<Vec<usize>>,
}

pub(crate) fn describe<'a>(
    dag: &'a Dag,
    names: &'a ColumnNames,
    notes: &Notes,
    profile: Option<&'a Profile>,
) -> Description<'a> {
    let (mut producers, mut readers) =
        (vec![Vec::new(); dag.edges.len()], vec![Vec::new(); dag.edges.len()]);
    let (mut levels, mut aliases) = (Vec::new(), HashMap::default());
    for (index, vertex) in dag.vertices.iter().enumerate() {
        let sources = vertex.edges_read().flat_map(|edge| &producers[edge.0]);
        levels.push(sources.map(|&source: &usize| levels[source] + 1).max().unwrap_or(0));
        producers[vertex.output.0].push(index);
        if let (Input::Scan(scan), Some(alias)) = (&vertex.input, &notes.vertices[index][0].remark)
        {
            aliases.extend(scan.columns.iter().map(|c| (c.column.id, &**alias)));
        }
        vertex.edges_read().for_each(|edge| readers[edge.0].push(index));
    }
    let describer =
        Describer { dag, notes, printer: Printer::new(names, aliases), producers, readers };

    let mut order: Vec<_> = dag.vertices.iter().enumerate().collect();
    order.sort_by_key(|(_, vertex)| {
        vertex.name.rsplit(' ').next().and_then(|n| n.parse::<usize>().ok())
    });
    let vertices = order.into_iter().map(|(index, vertex)| {
        let (own, run) = (&notes.vertices[index], profile.and_then(|p| p.vertices.get(index)));
        let step = |(title, mut details): Words, rows: f64, profile| {
            details.retain(|detail| !detail.1.is_empty());
            Step { title, details, estimated_rows: rows.round() as u64, profile }
        };
        let mut steps =
            vec![step(describer.input(vertex, &own[0]), own[0].rows, run.map(|run| &run.input))];
        for (position, (operator, note)) in vertex.operators.iter().zip(&own[1..]).enumerate() {
            let run = run.and_then(|run| run.operators.get(position));
            steps.push(step(describer.operator(operator, note), note.rows, run));
        }
        let edge = vertex.output;
        steps.push(step(
            describer.output(edge),
            notes.edge_rows[edge.0],
            profile.and_then(|p| p.edges.get(edge.0)),
        ));
        let sources = vertex.edges_read().flat_map(|edge| {
            let kind = edge_name(&dag.edges[edge.0].kind);
            describer.producers[edge.0]
                .iter()
                .map(move |&source| (&*dag.vertices[source].name, kind))
        });
        VertexDescription {
            name: &vertex.name,
            sources: sources.collect(),
            level: levels[index],
            steps,
            profile: run,
            waited_for: run.and_then(|run| Some(&*dag.vertices[run.times.waited_for?].name)),
        }
    });
    Description { vertices: vertices.collect(), profile }
}

fn edge_name(kind: &EdgeKind) -> &'static str {
    match kind {
        EdgeKind::Broadcast { .. } => "BROADCAST_EDGE",
        EdgeKind::Scatter { keys } if keys.is_empty() => "XPROD_EDGE",
        EdgeKind::Aggregate(aggregate) if aggregate.keys.is_empty() => "CUSTOM_SIMPLE_EDGE",
        EdgeKind::Scatter { .. } => "CUSTOM_SIMPLE_EDGE",
        EdgeKind::OneToOne(_) | EdgeKind::Transform(_) => "ONE_TO_ONE_EDGE",
        _ => "SIMPLE_EDGE",
    }
}

fn limit_details(limit: Limit) -> Vec<(&'static str, String)> {
    let offset = (limit.offset > 0).then(|| ("offset", limit.offset.to_string()));
    limit.count.map(|count| ("limit", count.to_string())).into_iter().chain(offset).collect()
}

impl Describer<'_> {
    fn names(&self, vertices: &[usize]) -> String {
        list(vertices, |&index| self.dag.vertices[index].name.clone())
    }

    fn input(&self, vertex: &Vertex, note: &Note) -> Words {
        match &vertex.input {
            Input::Scan(scan) => self.scan(scan, note),
            Input::Values { columns, rows } => {
                let columns = list(columns, |column| self.printer.column(column.id));
                ("Values Operator", vec![("columns", columns), ("rows", rows.len().to_string())])
            }
            Input::Edge(edge) => self.yielded(&self.dag.edges[edge.0].kind),
            Input::ShuffleJoin { build, join, broadcast_limit, .. } => {
                let mut details = self.join(join, *build, note);
                let limit = broadcast_limit
                    .map(|limit| format!("the hashed side holds at most {limit} bytes"));
                details.extend(limit.map(|limit| ("becomes a MapJoin if", limit)));
                ("Shuffle Join Operator", details)
            }
        }
    }

    fn scan(&self, scan: &Scan, note: &Note) -> Words {
        let files = || scan.partitions.iter().flat_map(|partition| &partition.files);
        let size = bytes(files().map(|file| file.bytes as f64).sum::<f64>().abs());
        let is_partitioned = !matches!(&scan.partitions[..], [only] if only.values.is_empty());
        let alias = note.remark.iter().filter(|alias| !scan.table.ends_with(&format!(".{alias}")));
        let view = self.notes.views.iter().find(|view| view.name.to_string() == scan.table);
        let replaced =
            view.iter().flat_map(|view| &view.materialized).flat_map(|view| &view.sources);
        let mut details = vec![
            ("table", scan.table.clone()),
            ("materialized view in place of", list(replaced, ToString::to_string)),
            ("alias", list(alias, String::clone)),
            ("columns", list(&scan.output, |&id| self.printer.column(id))),
            (
                "partitions",
                if is_partitioned { scan.partitions.len().to_string() } else { String::new() },
            ),
            ("reads", format!("{} of {size}", count(files().count(), "file"))),
            ("filter", self.printer.terms(&scan.filters)),
        ];
        for filter in &scan.runtime_filters {
            let source =
                scan.columns.iter().find(|c| c.column.id == filter.column).map(|c| c.source);
            let prunes = matches!(source, Some(ScanSource::Partition(_)));
            let (column, from) =
                (self.printer.column(filter.column), self.names(&self.producers[filter.edge.0]));
            let name = if prunes { "dynamic partition pruning" } else { "runtime filter" };
            details.push((name, format!("{column} among the keys of {from}")));
        }
        ("TableScan", details)
    }

    /// What an edge does with its rows.
    fn yielded(&self, kind: &EdgeKind) -> Words {
        let printer = &self.printer;
        match kind {
            EdgeKind::Aggregate(aggregate) => {
                let keys = list(&aggregate.keys, |key| printer.named(key));
                let calls = list(&aggregate.calls, |call| printer.aggregate(call));
                ("Group By Operator", vec![("keys", keys), ("aggregations", calls)])
            }
            EdgeKind::Sort { keys, limit } => {
                let title = if limit.count.is_some() { "Top N Operator" } else { "Sort Operator" };
                (title, [vec![("order by", printer.order(keys))], limit_details(*limit)].concat())
            }
            EdgeKind::Window(window) => {
                let calls = list(&window.calls, |call| {
                    let (args, name) = (printer.exprs(&call.args), printer.column(call.column.id));
                    format!("{}({args}) as {name}", call.function)
                });
                let details = vec![
                    ("partition by", printer.exprs(&window.partition_by)),
                    ("order by", printer.order(&window.order_by)),
                    ("window functions", calls),
                    ("rank limit", list(window.rank_limit, |limit| limit.0.to_string())),
                ];
                ("PTF Operator", details)
            }
            EdgeKind::MatchPath(matcher) => {
                let details = vec![
                    ("function", "matchpath".into()),
                    ("partition by", printer.exprs(&matcher.partition_by)),
                    ("order by", printer.order(&matcher.order_by)),
                ];
                ("PTF Operator", details)
            }
            EdgeKind::Transform(script) => {
                let command = script.command.escape_debug().to_string();
                (
                    "Transform Operator",
                    vec![("command", command), ("input", printer.exprs(&script.inputs))],
                )
            }
            EdgeKind::OneToOne(limit) if *limit != Limit::default() => {
                ("Limit", limit_details(*limit))
            }
            _ => ("Forward Operator", Vec::new()),
        }
    }

    fn operator(&self, operator: &Operator, note: &Note) -> Words {
        let printer = &self.printer;
        match operator {
            Operator::Filter(terms) => {
                ("Filter Operator", vec![("predicate", printer.terms(terms))])
            }
            Operator::Project(columns) => (
                "Select Operator",
                vec![("expressions", list(columns, |column| printer.named(column)))],
            ),
            Operator::MapJoin { table, join } => {
                ("Map Join Operator", self.join(join, *table, note))
            }
            Operator::Expand(expand) => {
                ("Expand Operator", vec![("grouping sets", expand.projections.len().to_string())])
            }
            Operator::Generate(generate) => {
                let outer = if generate.outer { "outer " } else { "" };
                let call =
                    format!("{outer}{}({})", generate.function, printer.exprs(&generate.args));
                ("UDTF Operator", vec![("function", call)])
            }
        }
    }

    fn join(&self, join: &Join, build: EdgeId, note: &Note) -> Vec<(&'static str, String)> {
        let kind = match join.kind {
            JoinKind::Inner if join.is_product() => "cross",
            JoinKind::Inner => "inner",
            JoinKind::ProbeOuter => "outer, keeping the streamed side",
            JoinKind::ProbeSemi => "semi, keeping the streamed side",
            JoinKind::ProbeAnti => "anti, keeping the streamed side",
            JoinKind::ProbeMark(_) => "mark",
            JoinKind::ProbeSingle => "scalar subquery",
            JoinKind::BuildOuter => "outer, keeping the hashed side",
            JoinKind::BuildSemi => "semi, keeping the hashed side",
            JoinKind::BuildAnti => "anti, keeping the hashed side",
            JoinKind::FullOuter => "full outer",
        };
        let keys = list(&join.keys, |key| {
            let (probe, build) =
                (self.printer.operand(&key.probe), self.printer.operand(&key.build));
            format!("{probe} {} {build}", if key.null_safe { "<=>" } else { "=" })
        });
        let mut details = vec![("type", kind.into()), ("keys", keys)];
        for search in &join.searches {
            let name = if search.bounds.is_empty() { "key search" } else { "range search" };
            details.push((name, self.printer.terms(&search.terms)));
        }
        details.extend([
            ("residual filter", self.printer.exprs(&join.residual)),
            ("hashed side", self.names(&self.producers[build.0])),
            ("reason", note.remark.clone().unwrap_or_default()),
        ]);
        details
    }

    fn output(&self, edge: EdgeId) -> Words {
        let columns =
            ("columns", list(&self.dag.edges[edge.0].columns, |c| self.printer.column(c.id)));
        match &self.dag.edges[edge.0].kind {
            EdgeKind::Result(limit) => {
                ("Fetch Operator", [vec![columns], limit_details(*limit)].concat())
            }
            EdgeKind::Write(sink) => {
                let keys = ("dynamic partitions", sink.dynamic_keys.join(", "));
                ("File Output Operator", vec![("target", sink.target.clone()), columns, keys])
            }
            _ => {
                ("Reduce Output Operator", vec![("to", self.names(&self.readers[edge.0])), columns])
            }
        }
    }
}
