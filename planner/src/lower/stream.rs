//! Vertices that are still growing, and the edges that end them.

use skep_dag::{Column, Edge, EdgeId, EdgeKind, Input, Limit, Named, Operator, Scan, Vertex};

use super::state::Lowering;
use crate::cost::Estimate;
use crate::explain::Note;
use crate::plan::ColumnSet;
use crate::plan::terms::{definitions, substituted};

/// What follows a union is repeated in each of its arms, unless there are more than this many.
pub(super) const MAX_BRANCHES: usize = 16;

/// The rows of a node: the union of one or more unfinished vertices.
#[derive(Clone)]
pub(super) struct Stream {
    pub branches: Vec<Branch>,
    pub columns: Vec<Column>,
    pub estimate: Estimate,
}

#[derive(Clone)]
pub(super) struct Branch {
    input: Input,
    operators: Vec<Operator>,
    /// For the input, and then for each operator.
    notes: Vec<Note>,
    /// Its share of the stream's rows.
    share: f64,
    /// The memory that the hash tables of its MapJoins take.
    pub table_bytes: f64,
    scanned: Option<Estimate>,
}

impl Stream {
    pub fn new(input: Input, columns: Vec<Column>, estimate: Estimate) -> Self {
        let branch = Branch {
            scanned: matches!(input, Input::Scan(_)).then(|| estimate.clone()),
            input,
            operators: Vec::new(),
            notes: vec![Note { rows: estimate.rows, remark: None }],
            share: 1.0,
            table_bytes: 0.0,
        };
        Self { branches: vec![branch], columns, estimate }
    }

    /// Says something of a new stream's input.
    pub fn with_remark(mut self, remark: String) -> Self {
        self.branches[0].notes[0].remark = Some(remark);
        self
    }

    /// Changes the scan that the stream starts at, so that it gives this share of its rows.
    pub fn restrict_scan(&mut self, share: f64, change: impl FnOnce(&mut Scan)) {
        let branch = &mut self.branches[0];
        if let Input::Scan(scan) = &mut branch.input {
            change(scan);
        }
        let notes = branch.notes.iter_mut().map(|note| &mut note.rows);
        notes.chain([&mut self.estimate.rows]).for_each(|rows| *rows = (*rows * share).max(1.0));
    }

    pub fn union(arms: Vec<Self>, columns: Vec<Column>, estimate: Estimate) -> Self {
        let mut branches = Vec::new();
        for mut arm in arms {
            arm.branches.iter_mut().for_each(|b| b.share *= arm.estimate.rows / estimate.rows);
            branches.append(&mut arm.branches);
        }
        Self { branches, columns, estimate }
    }

    /// Adds an operator whose rows the stream's estimate already describes.
    pub fn add(&mut self, operator: Operator, remark: Option<String>) {
        for branch in &mut self.branches {
            branch.operators.push(operator.clone());
            branch
                .notes
                .push(Note { rows: self.estimate.rows * branch.share, remark: remark.clone() });
        }
    }

    pub fn project(&mut self, columns: Vec<Named>) {
        self.columns = columns.iter().map(Named::column).collect();
        let only_picks = |columns: &[Named]| columns.iter().all(|c| c.expr.as_column().is_some());
        let picks_once = only_picks(&columns) && {
            let mut seen = ColumnSet::default();
            let mut sources = columns.iter().filter_map(|column| column.expr.as_column());
            sources.all(|id| {
                !seen.contains(id) && {
                    seen.insert(id);
                    true
                }
            })
        };
        for branch in &mut self.branches {
            match branch.operators.last_mut() {
                Some(Operator::Project(last)) if picks_once || only_picks(last) => {
                    let lower = definitions(last);
                    let merged = columns
                        .iter()
                        .map(|c| Named { id: c.id, expr: substituted(&c.expr, &lower) });
                    *last = merged.collect();
                }
                _ => {
                    branch.operators.push(Operator::Project(columns.clone()));
                    branch
                        .notes
                        .push(Note { rows: self.estimate.rows * branch.share, remark: None });
                }
            }
        }
    }

    pub fn columns_in(&self, wanted: &ColumnSet) -> Vec<Column> {
        self.columns.iter().filter(|column| wanted.contains(column.id)).cloned().collect()
    }

    pub fn keep_only(&mut self, wanted: &ColumnSet) {
        let kept = self.columns_in(wanted);
        if kept.len() < self.columns.len() {
            self.project(kept.iter().map(Named::from).collect());
        }
    }
}

impl Lowering<'_, '_> {
    /// Finishes the stream's vertices, as the producers of a new edge.
    pub(super) fn end(&mut self, stream: Stream, columns: Vec<Column>, kind: EdgeKind) -> EdgeId {
        let output = EdgeId(self.dag.edges.len());
        self.dag.edges.push(Edge { columns, kind });
        self.notes.edge_rows.push(stream.estimate.rows);
        for Branch { input, operators, notes, scanned, .. } in stream.branches {
            self.scan_estimates.extend(scanned.map(|scanned| (self.dag.vertices.len(), scanned)));
            self.dag.vertices.push(Vertex { name: String::new(), input, operators, output });
            self.notes.vertices.push(notes);
        }
        output
    }

    /// Ends the stream at an edge that takes its `wanted` columns, and reads what that yields.
    pub(super) fn through_edge(
        &mut self,
        stream: Stream,
        wanted: &ColumnSet,
        kind: EdgeKind,
        estimate: Estimate,
    ) -> Stream {
        let taken = stream.columns_in(wanted);
        let edge = self.end(stream, taken, kind);
        Stream::new(Input::Edge(edge), self.dag.edges[edge.0].yielded_columns(), estimate)
    }

    /// Gathers a union of very many arms into one.
    pub(super) fn narrowed(&mut self, union: Stream) -> Stream {
        if union.branches.len() <= MAX_BRANCHES {
            return union;
        }
        let (all, estimate) =
            (union.columns.iter().map(|c| c.id).collect(), union.estimate.clone());
        self.through_edge(union, &all, EdgeKind::OneToOne(Limit::default()), estimate)
    }
}
