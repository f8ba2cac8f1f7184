//! UNION, INTERSECT and EXCEPT.

use skep_dag::{Column, Comparison, Expr, Named};
use skep_parser::ast::{self, SetOperator};
use skep_types::{Error, HiveType, Result, Value, coerce};

use super::binder::Binder;
use super::order::without_repeats;
use super::state::{OutputColumn, Purpose, Selection};
use super::types::common_type;
use crate::plan::{JoinKind, Plan};

/// An input, and its column for each of the result's.
type Arm = (Plan, Vec<Column>);

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        op: SetOperator,
        all: bool,
        inputs: &[ast::Query],
    ) -> Result<Selection> {
        let selections = inputs.iter().map(|input| self.query(input, Purpose::Subquery));
        let selections = selections.collect::<Result<Vec<_>>>()?;
        let types = common_types(op, &selections, inputs)?;
        let names: Vec<String> = selections[0].outputs.iter().map(|o| o.name.clone()).collect();
        let arms: Vec<Arm> = selections.into_iter().map(|arm| self.arm(arm, &types)).collect();
        let (mut plan, mut columns) = match op {
            SetOperator::Union => {
                let columns = names.iter().zip(&types).map(|(name, ty)| self.fresh(name, ty));
                union(arms, columns.collect())
            }
            SetOperator::Intersect => self.match_arms(JoinKind::Semi, all, arms)?,
            SetOperator::Except => self.match_arms(JoinKind::Anti, all, arms)?,
        };
        if !all {
            plan = without_repeats(plan, &columns);
        } else if op != SetOperator::Union && types.iter().any(HiveType::is_floating) {
            (plan, columns) = self.without_negative_zeros((plan, columns), &names)?;
        }
        // Hive reads the result as a subquery of this name.
        let output = |(name, column)| OutputColumn {
            table: Some("_u1".into()),
            ..OutputColumn::new(name, column)
        };
        let outputs = names.into_iter().zip(columns).map(output).collect();
        Ok(Selection { plan, outputs, ordered: false })
    }

    fn arm(&mut self, selection: Selection, types: &[HiveType]) -> Arm {
        let columns = selection.columns();
        if columns.iter().map(|column| &column.ty).eq(types) {
            return (selection.plan, columns);
        }
        let cast = |(output, ty): (&OutputColumn, _)| Named {
            id: self.fresh(&output.name, ty).id,
            expr: output.column.expr().cast(ty),
        };
        let casts: Vec<Named> = selection.outputs.iter().zip(types).map(cast).collect();
        let columns = casts.iter().map(Named::column).collect();
        (selection.plan.project(casts), columns)
    }

    /// Both zeros are one key, so it is by chance that one of them is left and not the other.
    fn without_negative_zeros(&mut self, (plan, columns): Arm, names: &[String]) -> Result<Arm> {
        let mut values = Vec::new();
        for (column, name) in columns.iter().zip(names) {
            let mut expr = column.expr();
            if column.ty.is_floating() {
                let zero = Expr::literal(Value::double(0.0), column.ty.clone());
                expr = self.scalar("+", vec![expr, zero])?.cast(&column.ty);
            }
            values.push(Named { id: self.fresh(name, &column.ty).id, expr });
        }
        let columns = values.iter().map(Named::column).collect();
        Ok((plan.project(values), columns))
    }

    /// With ALL, the nth copy of a row matches only the nth copy on the other side.
    fn match_arms(&mut self, kind: JoinKind, all: bool, arms: Vec<Arm>) -> Result<Arm> {
        let mut arms = arms.into_iter();
        let (mut plan, columns) = arms.next().ok_or_else(|| Error::internal("no input"))?;
        for (mut right, right_columns) in arms {
            let mut sides =
                [&columns, &right_columns].map(|c| c.iter().map(Column::expr).collect());
            if all {
                for (side, keys) in [&mut plan, &mut right].into_iter().zip(&mut sides) {
                    let number = self.decorrelator().number_rows(side, Vec::clone(keys), vec![])?;
                    keys.push(number);
                }
            }
            let [left_keys, right_keys]: [Vec<Expr>; 2] = sides;
            let equal = |(left, right)| Expr::compare(Comparison::NullSafeEqual, left, right);
            let condition = left_keys.into_iter().zip(right_keys).map(equal).collect();
            plan = Plan::join(kind, plan, right, condition);
        }
        Ok((plan, columns))
    }
}

fn union(arms: Vec<Arm>, columns: Vec<Column>) -> Arm {
    let ids = |(plan, columns): Arm| (plan, columns.iter().map(|column| column.id).collect());
    (Plan::Union { columns: columns.clone(), inputs: arms.into_iter().map(ids).collect() }, columns)
}

fn common_types(
    op: SetOperator,
    selections: &[Selection],
    inputs: &[ast::Query],
) -> Result<Vec<HiveType>> {
    let name = format!("{op:?}").to_uppercase();
    let mut types = vec![HiveType::Void; selections[0].outputs.len()];
    for (selection, input) in selections.iter().zip(inputs) {
        let fault = |message: String| Error::semantic(message).at(input.span.clone());
        let (first, own) = (types.len(), selection.outputs.len());
        if first != own {
            return Err(fault(format!("this side of {name} has {own} columns, the first {first}")));
        }
        for (ty, output) in types.iter_mut().zip(&selection.outputs) {
            *ty = common_type([&*ty, &output.column.ty], coerce::for_union).map_err(|(a, b)| {
                let column = &output.name;
                fault(format!("'{column}' is {b} on this side of {name} and {a} before: cast one"))
            })?;
        }
    }
    Ok(types)
}
