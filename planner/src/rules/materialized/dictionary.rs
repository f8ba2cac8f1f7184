//! Translates expressions of a view's tables into expressions of what the view stores.

use foldhash::HashMap;
use skep_dag::{Comparison, Expr, ExprKind};

use super::conditions::Conditions;
use crate::plan::ColumnSet;

pub(super) struct Dictionary<'c> {
    conditions: &'c Conditions,
    /// For the normal form of an expression, the column that has its value.
    columns: HashMap<Expr, Expr>,
    /// Grouping keys such as doubles, of which a group keeps one of several equal values: 0.0 and
    /// -0.0. They may be compared, and grouped by again, and nothing else.
    pub blurred: ColumnSet,
}

impl<'c> Dictionary<'c> {
    pub fn new(conditions: &'c Conditions) -> Self {
        Self { conditions, columns: HashMap::default(), blurred: ColumnSet::default() }
    }

    /// The first column that is added for an expression is the one that is read.
    pub fn add(&mut self, expr: &Expr, column: Expr) {
        self.columns.entry(self.conditions.normal(expr)).or_insert(column);
    }

    /// `None` if it needs something that is not stored.
    pub fn translate(&self, expr: &Expr) -> Option<Expr> {
        let mut expr = self.conditions.normal(expr);
        self.replace(&mut expr).map(|()| expr)
    }

    pub fn is_blurred(&self, translated: &Expr) -> bool {
        translated.as_column().is_some_and(|id| self.blurred.contains(id))
    }

    fn replace(&self, expr: &mut Expr) -> Option<()> {
        if expr.as_literal().is_some() {
            return Some(());
        } else if let Some(column) = self.columns.get(expr) {
            expr.clone_from(column);
            return Some(());
        }
        let only_compares = match &expr.kind {
            ExprKind::Column(_) => return None,
            ExprKind::Compare(test, left, _) => {
                *test != Comparison::NullSafeEqual && !left.ty.is_complex()
            }
            kind => matches!(kind, ExprKind::IsNull(_)),
        };
        expr.children_mut().into_iter().try_for_each(|child| {
            self.replace(child).filter(|()| only_compares || !self.is_blurred(child))
        })
    }
}
