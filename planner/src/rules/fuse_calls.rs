//! Puts one call in the place of several, where that need not build the value between them.
//!
//! `split(ip, '\\.')[1]` only looks for two dots, and makes no array. Several `get_json_object`s of
//! one column become fields of one struct, which takes one pass over each document.

use skep_dag::{Column, Expr, ExprKind};
use skep_types::{HiveType, Value, fused};

use super::common_subexpressions::compute_below;
use crate::plan::Plan;
use crate::plan::terms::equal_means_same;
use crate::planning::Planning;

pub(super) fn apply(planning: &mut Planning, node: &mut Plan) {
    json_paths(planning, node);
    node.exprs_mut().into_iter().for_each(fuse);
}

fn call(name: &str, args: Vec<Expr>, strict: bool, ty: HiveType) -> Expr {
    Expr { kind: ExprKind::Call { name: name.into(), args, strict, volatile: false }, ty }
}

fn as_call(expr: &Expr) -> Option<(&str, &[Expr])> {
    if let ExprKind::Call { name, args, .. } = &expr.kind { Some((name, args)) } else { None }
}

fn fuse(expr: &mut Expr) {
    expr.children_mut().into_iter().for_each(fuse);
    if let Some(fused) = fused_call(expr) {
        *expr = fused;
    }
}

fn fused_call(expr: &Expr) -> Option<Expr> {
    let ty = || expr.ty.clone();
    let or_else = |value: Expr, otherwise: Value| Expr {
        kind: ExprKind::Coalesce(vec![value, Expr::literal(otherwise, ty())]),
        ty: ty(),
    };
    Some(match as_call(expr)? {
        ("index", [collection, index]) => match as_call(collection)? {
            ("split", args) => {
                call(fused::SPLIT_AT, args.iter().chain([index]).cloned().collect(), true, ty())
            }
            ("str_to_map", [text, delimiters @ ..]) => {
                let args = [text, index].into_iter().chain(delimiters).cloned().collect();
                call(fused::STR_TO_MAP_AT, args, false, ty())
            }
            _ => return None,
        },
        ("size", [array]) => {
            let ("split", args) = as_call(array)? else { return None };
            or_else(call(fused::SPLIT_SIZE, args.to_vec(), true, ty()), Value::Int(-1))
        }
        ("array_contains", [array, value]) if equal_means_same(&value.ty) => {
            let Value::Array(members) = array.as_literal()? else { return None };
            let members =
                Vec::from_iter(members.iter().filter(|member| !member.is_null()).cloned());
            let members = Some(members).filter(|members| !members.is_empty())?;
            let is_member = Expr::predicate(ExprKind::InList(value.clone().into(), members));
            or_else(is_member, Value::Boolean(false))
        }
        _ => return None,
    })
}

/// The column and the constant path of a call of `get_json_object`.
fn as_json_path(expr: &Expr) -> Option<(Column, &Expr)> {
    let ("get_json_object", [json, path]) = as_call(expr)? else { return None };
    path.as_literal()?.as_str()?;
    Some((Column { id: json.as_column()?, ty: json.ty.clone() }, path))
}

pub(super) fn json_paths(planning: &mut Planning, node: &mut Plan) {
    if !matches!(node, Plan::Project(..) | Plan::Aggregate(..) | Plan::Expand(..)) {
        return;
    }
    let mut documents: Vec<(Column, Vec<Expr>)> = Vec::new();
    for expr in node.exprs() {
        expr.walk(&mut |expr| {
            let Some((json, path)) = as_json_path(expr) else { return };
            match documents.iter_mut().find(|(known, _)| *known == json) {
                Some((_, paths)) if paths.contains(path) => {}
                Some((_, paths)) => paths.push(path.clone()),
                None => documents.push((json, vec![path.clone()])),
            }
        });
    }
    let mut computed = Vec::new();
    for (json, paths) in documents.into_iter().filter(|(_, paths)| paths.len() > 1) {
        let fields = fused::json_fields(paths.len());
        let args = [json.expr()].into_iter().chain(paths.iter().cloned()).collect();
        let ty = HiveType::Struct(fields.clone().into());
        let all = planning.named(call(fused::GET_JSON_OBJECTS, args, false, ty));
        let field_for = |expr: &Expr| {
            let (_, path) = as_json_path(expr).filter(|(column, _)| *column == json)?;
            let name = &fields[paths.iter().position(|known| known == path)?].name;
            let name = Expr::literal(Value::string(name), HiveType::String);
            Some(call("struct_field", vec![all.column().expr(), name], true, HiveType::String))
        };
        node.exprs_mut().into_iter().for_each(|expr| replace(expr, &field_for));
        computed.push(all);
    }
    if !computed.is_empty() {
        compute_below(node, computed);
    }
}

fn replace(expr: &mut Expr, replacement: &impl Fn(&Expr) -> Option<Expr>) {
    match replacement(expr) {
        Some(new) => *expr = new,
        None => expr.children_mut().into_iter().for_each(|child| replace(child, replacement)),
    }
}
