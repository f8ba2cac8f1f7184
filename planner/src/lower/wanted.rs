//! Finds the parts of each nested column that a statement looks at, so that scans read no others.
//!
//! The plan is walked from its outputs down. An output wants all of its columns, and most
//! expressions all of their arguments. A subscript, a field or an `explode` only passes down what is
//! wanted of its own result: for `SELECT x.qty ... LATERAL VIEW explode(items) t AS x`, the field
//! `qty` of `x`, and so of each member of `items`.

use std::collections::BTreeMap;

use foldhash::HashMap;
use skep_catalog::TableName;
use skep_dag::{Column, ColumnId, Expr, ExprKind, Generate, ScanSource};
use skep_types::shortcuts::Shortcut;
use skep_types::{HiveType, Wanted};

use crate::plan::{Plan, Scan};
use crate::planning::Planning;

/// For each table, by the position of the column. All scans of a table read the same, since one
/// hash table may serve several.
#[derive(Default)]
pub(super) struct WantedParts(HashMap<TableName, BTreeMap<usize, Wanted>>);

impl WantedParts {
    /// In `shared_order`, each shared plan comes before those that read it.
    pub fn of(planning: &Planning, shared_order: &[usize]) -> Self {
        let reads_nested = |node: &Plan| matches!(node, Plan::Scan(scan) if scan.columns.iter().any(|c| c.column.ty.is_complex()));
        let mut walk = Walk::default();
        if Shortcut::WantedParts.is_on() && planning.any(&reads_nested) {
            let delivered = planning.outputs.iter().flat_map(|output| &output.columns);
            delivered.for_each(|column| walk.add(column.id, Wanted::All));
            let shared = shared_order.iter().rev().map(|&index| &planning.shared[index]);
            for plan in planning.outputs.iter().map(|output| &output.plan).chain(shared) {
                plan.walk(&mut |node| walk.visit(node));
            }
        }
        walk.tables
    }

    /// Without the columns that are wanted whole.
    pub fn of_scan(&self, scan: &Scan) -> BTreeMap<usize, Wanted> {
        let mut wanted = self.0.get(&scan.table.name).cloned().unwrap_or_default();
        wanted.retain(|_, wanted| *wanted != Wanted::All);
        wanted
    }
}

#[derive(Default)]
struct Walk {
    columns: HashMap<ColumnId, Wanted>,
    tables: WantedParts,
}

impl Walk {
    fn add(&mut self, column: ColumnId, wanted: Wanted) {
        self.columns.entry(column).or_default().add(wanted);
    }

    fn of(&self, column: ColumnId) -> Wanted {
        self.columns.get(&column).cloned().unwrap_or_default()
    }

    fn visit(&mut self, node: &Plan) {
        match node {
            Plan::Project(_, columns) => {
                columns.iter().for_each(|column| self.want(&column.expr, self.of(column.id)));
            }
            Plan::Shared { columns, .. } => {
                columns.iter().for_each(|(own, shared)| self.add(*shared, self.of(own.id)));
            }
            Plan::Union { columns, inputs } => {
                for (own, id) in inputs.iter().flat_map(|(_, ids)| columns.iter().zip(ids)) {
                    self.add(*id, self.of(own.id));
                }
            }
            Plan::Generate(_, generate) if let Some(each) = self.of_unnested(generate) => {
                self.want(&generate.args[0], Wanted::members(each));
            }
            _ => {
                node.exprs().into_iter().for_each(|expr| self.want(expr, Wanted::All));
                node.picked_columns().into_iter().for_each(|id| self.add(id, Wanted::All));
            }
        }
        let Plan::Scan(scan) = node else { return };
        for scanned in scan.columns.iter().filter(|scanned| scanned.column.ty.is_complex()) {
            if let ScanSource::Data(position) = scanned.source {
                let wanted = self.of(scanned.column.id);
                let table = self.tables.0.entry(scan.table.name.clone()).or_default();
                table.entry(position).or_default().add(wanted);
            }
        }
    }

    /// What is wanted of each member, if the function makes a row of each.
    fn of_unnested(&self, generate: &Generate) -> Option<Wanted> {
        let as_fields =
            |made: &[Column]| Wanted::fields(made.iter().map(|c| self.of(c.id)).enumerate());
        let ty = &generate.args.first()?.ty;
        match (&*generate.function, ty, &generate.columns[..]) {
            ("explode" | "posexplode", HiveType::Array(_), [.., member]) => {
                Some(self.of(member.id))
            }
            ("explode", HiveType::Map(..), made)
            | ("posexplode", HiveType::Map(..), [_, made @ ..]) => Some(as_fields(made)),
            ("inline", _, made) => Some(as_fields(made)),
            _ => None,
        }
    }

    fn want(&mut self, expr: &Expr, wanted: Wanted) {
        let (whole, of_whole) = match &expr.kind {
            ExprKind::Column(id) => return self.add(*id, wanted),
            ExprKind::IsNull(value) => (Some(&**value), presence(&value.ty)),
            ExprKind::Call { name, args, .. } => {
                (args.first(), of_first_argument(name, args, wanted))
            }
            _ => (None, Wanted::All),
        };
        whole.into_iter().for_each(|whole| self.want(whole, of_whole.clone()));
        for other in expr.children().into_iter().skip(usize::from(whole.is_some())) {
            self.want(other, Wanted::All);
        }
    }
}

/// What tells whether a value is NULL.
fn presence(ty: &HiveType) -> Wanted {
    match ty {
        HiveType::Struct(_) => Wanted::Fields { fields: BTreeMap::new(), presence: true },
        HiveType::Array(_) | HiveType::Map(..) => Wanted::members(Wanted::Nothing),
        _ => Wanted::All,
    }
}

/// What a call wants of it, if `wanted` is wanted of the call.
fn of_first_argument(function: &str, args: &[Expr], wanted: Wanted) -> Wanted {
    let entries = |key, value| Wanted::members(Wanted::fields([(0, key), (1, value)]));
    let field = |holder: &HiveType, wanted| {
        let (HiveType::Struct(fields), Some(name)) = (holder, args.get(1)?.as_literal()?.as_str())
        else {
            return None;
        };
        Some(Wanted::fields([(fields.iter().position(|field| field.name == name)?, wanted)]))
    };
    match (function, args.first().map(|first| &first.ty)) {
        ("struct_field", Some(HiveType::Array(holder))) => {
            field(holder, wanted.of_member().clone()).map_or(Wanted::All, Wanted::members)
        }
        ("struct_field", Some(holder)) => field(holder, wanted).unwrap_or(Wanted::All),
        ("index", Some(HiveType::Array(_))) => Wanted::members(wanted),
        ("index", Some(HiveType::Map(..))) => entries(Wanted::All, wanted),
        ("map_keys", Some(HiveType::Map(..))) => entries(Wanted::All, Wanted::Nothing),
        ("map_values", Some(HiveType::Map(..))) => {
            entries(Wanted::Nothing, wanted.of_member().clone())
        }
        ("size", Some(ty)) => presence(ty),
        _ => Wanted::All,
    }
}
