//! The logical plan: what a statement computes, with no choice of how. It is plain data.

mod column_set;
pub(crate) mod logic;
mod properties;
pub(crate) mod terms;
mod traverse;

use std::sync::Arc;

use skep_catalog::Table;
use skep_dag::{
    Aggregate, Column, ColumnId, Expand, Expr, Generate, Limit, MatchPath, Named, ScanColumn,
    SortKey, Transform, Window,
};
pub use skep_tables::BucketSample;
use skep_types::HiveType;

pub use column_set::ColumnSet;
pub use traverse::rename_expr;

/// A statement's plans. Several outputs are the INSERTs of one `FROM ... INSERT ... INSERT`.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Inputs that are read more than once. One may read those before it.
    pub shared: Vec<Plan>,
    pub outputs: Vec<Output>,
    pub names: ColumnNames,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub plan: Plan,
    /// The columns of `plan` to deliver, in order. No id comes twice.
    pub columns: Vec<Column>,
}

/// Hands out column ids, and remembers a name for each, for EXPLAIN.
#[derive(Clone, Debug, Default)]
pub struct ColumnNames(Vec<String>);

impl ColumnNames {
    pub fn fresh(&mut self, name: impl Into<String>, ty: HiveType) -> Column {
        self.0.push(name.into());
        Column { id: ColumnId(self.0.len() as u32 - 1), ty }
    }

    /// A new id under the name of `id`.
    pub fn another(&mut self, id: ColumnId) -> ColumnId {
        self.fresh(self.name(id).to_owned(), HiveType::Void).id
    }

    pub fn name(&self, id: ColumnId) -> &str {
        &self.0[id.0 as usize]
    }
}

/// Nodes read their input's columns by id, so the order of a node's columns has no meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    Scan(Box<Scan>),
    /// Rows of expressions that read no column. `SELECT 1` reads one row of no columns.
    Values {
        columns: Vec<Column>,
        rows: Vec<Vec<Expr>>,
    },
    /// Reads [`Query::shared`]: each pair is a column of this node and the shared plan's column.
    Shared {
        index: usize,
        columns: Vec<(Column, ColumnId)>,
    },
    /// Keeps the rows for which every term is true.
    Filter(Box<Plan>, Vec<Expr>),
    /// Yields exactly these columns.
    Project(Box<Plan>, Vec<Named>),
    Join(Box<Join>),
    Aggregate(Box<Plan>, Aggregate),
    Expand(Box<Plan>, Expand),
    Window(Box<Plan>, Window),
    Generate(Box<Plan>, Generate),
    Transform(Box<Plan>, Box<Transform>),
    MatchPath(Box<Plan>, Box<MatchPath>),
    /// UNION ALL. Each input names its column for each of `columns`, of the same type.
    Union {
        columns: Vec<Column>,
        inputs: Vec<(Plan, Vec<ColumnId>)>,
    },
    /// One total order, for ORDER BY and SORT BY. Filters, projections and limits keep it.
    Sort(Box<Plan>, Vec<SortKey>),
    Limit(Box<Plan>, Limit),
    /// Marks the relation that a MAPJOIN hint names by this alias. It changes no row.
    Hinted(Box<Plan>, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub table: Arc<Table>,
    pub alias: String,
    pub columns: Vec<ScanColumn>,
    /// Terms that were pushed into the scan. The binder leaves it empty.
    pub filters: Vec<Expr>,
    /// `TABLESAMPLE (BUCKET x OUT OF y)` on the table's own buckets: the files to read.
    pub bucket_sample: Option<BucketSample>,
    /// Only so many of its first rows are used.
    pub wanted_rows: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Plan,
    pub right: Plan,
    /// A pair matches if every term is true. With none it is a cross join.
    pub condition: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// The left rows that have a match, and only their columns.
    Semi,
    Anti,
    /// Each left row, with whether it has a match (never NULL) in this boolean column.
    Mark(ColumnId),
    /// A left join that fails if a left row has two matches: a scalar subquery.
    Single,
}

impl Plan {
    pub fn join(kind: JoinKind, left: Plan, right: Plan, condition: Vec<Expr>) -> Self {
        Self::Join(Box::new(Join { kind, left, right, condition }))
    }

    pub fn filter(self, terms: Vec<Expr>) -> Self {
        if terms.is_empty() { self } else { Self::Filter(Box::new(self), terms) }
    }

    pub fn project(self, columns: Vec<Named>) -> Self {
        Self::Project(Box::new(self), columns)
    }

    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        Self::Aggregate(Box::new(self), aggregate)
    }

    /// One row of no columns.
    pub fn one_row() -> Self {
        Self::Values { columns: Vec::new(), rows: vec![Vec::new()] }
    }

    pub fn empty(columns: Vec<Column>) -> Self {
        Self::Values { columns, rows: Vec::new() }
    }

    /// Takes the plan out, to rebuild it in place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::empty(Vec::new()))
    }

    pub fn columns(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        self.each_column(&mut |id, ty| columns.push(Column { id, ty: ty.clone() }));
        columns
    }

    fn each_column(&self, visit: &mut dyn FnMut(ColumnId, &HiveType)) {
        if let Self::Filter(input, _)
        | Self::Sort(input, _)
        | Self::Limit(input, _)
        | Self::Hinted(input, _)
        | Self::Window(input, _)
        | Self::Generate(input, _)
        | Self::MatchPath(input, _) = self
        {
            input.each_column(visit);
        }
        let mut own = |column: &Column| visit(column.id, &column.ty);
        match self {
            Self::Filter(..) | Self::Sort(..) | Self::Limit(..) | Self::Hinted(..) => {}
            Self::Scan(scan) => scan.columns.iter().for_each(|c| own(&c.column)),
            Self::Values { columns, .. } | Self::Union { columns, .. } => {
                columns.iter().for_each(own)
            }
            Self::Shared { columns, .. } => columns.iter().for_each(|pair| own(&pair.0)),
            Self::Project(_, columns) => columns.iter().for_each(|c| own(&c.column())),
            Self::Join(join) => {
                join.left.each_column(visit);
                match join.kind {
                    JoinKind::Semi | JoinKind::Anti => {}
                    JoinKind::Mark(id) => visit(id, &HiveType::Boolean),
                    _ => join.right.each_column(visit),
                }
            }
            Self::Aggregate(_, aggregate) => {
                aggregate.keys.iter().for_each(|key| own(&key.column()));
                aggregate.calls.iter().for_each(|call| own(&call.column));
            }
            Self::Expand(_, expand) => expand.columns.iter().for_each(own),
            Self::Window(_, window) => window.calls.iter().for_each(|call| own(&call.column)),
            Self::Generate(_, generate) => generate.columns.iter().for_each(own),
            Self::Transform(_, transform) => transform.outputs.iter().for_each(own),
            Self::MatchPath(_, matcher) => own(&matcher.path),
        }
    }
}
