//! Rewrites of the logical plan, one a file, and the order in which they run.
//!
//! No rule changes an answer, and none moves, copies or shares a volatile expression. Each is a
//! [`Shortcut`], except those without which a query could not run, or would join without keys.

mod aggregate_below_joins;
mod common_subexpressions;
mod conditional_calls;
mod count_collections;
mod distinct_aggregates;
mod drop_sorts;
mod early_sizes;
mod flatten_unions;
mod fuse_calls;
mod grouping_sets;
mod imply_column_filters;
mod inline_shared;
mod late_columns;
mod many_sets;
pub mod materialized;
mod merge_projections;
mod merge_scalar_aggregates;
mod number_group_keys;
mod order_joins;
mod propagate_empty;
mod prune_columns;
mod push_filters;
mod push_limits;
mod scalar_joins;
mod share_subplans;
mod simplify;
mod split_aggregate;
mod tidy_aggregates;

use skep_types::Result;
use skep_types::shortcuts::Shortcut;

use crate::plan::Plan;
use crate::planning::Planning;
use crate::settings::IGNORE_MAPJOIN_HINT;

pub(crate) fn optimize(planning: &mut Planning) -> Result<()> {
    if planning.settings().boolean(&IGNORE_MAPJOIN_HINT) {
        planning.rewrite_nodes(&|_, node| {
            if let Plan::Hinted(input, _) = node {
                *node = input.take();
            }
            Ok(())
        })?;
    }
    inline_shared::read_once(planning)?;
    if Shortcut::MaterializedViews.is_on() {
        materialized::apply(planning)?;
    }
    prune_columns::apply(planning);
    planning.rewrite_nodes(&scalar_joins::apply)?;
    if Shortcut::DroppedSorts.is_on() {
        drop_sorts::apply(planning)?;
    }
    planning.rewrite_nodes(&|planning, node| {
        if Shortcut::Simplification.is_on() {
            simplify::node(node, planning.environment);
        }
        tidy(planning, node)
    })?;
    push_filters::apply(planning)?;
    clean_up(planning)?;

    let aggregates = planning.any(&|node| matches!(node, Plan::Aggregate(..)));
    let joins = planning.any(&|node| matches!(node, Plan::Join(_)));
    if aggregates {
        rewrite_aggregates(planning)?;
    }
    if !planning.shared.is_empty() {
        inline_shared::read_once(planning)?;
        if Shortcut::InlinedViews.is_on() {
            prune_columns::apply(planning);
            inline_shared::where_cheaper(planning)?;
        }
        push_filters::through_shared(planning)?;
        clean_up(planning)?;
    }
    if joins {
        order_joins::apply(planning)?;
        clean_up(planning)?;
    }
    if aggregates && Shortcut::EarlyAggregation.is_on() {
        planning.rewrite_nodes(&aggregate_below_joins::apply)?;
    }
    if aggregates && joins && Shortcut::NumberedKeys.is_on() && number_group_keys::apply(planning)?
    {
        push_filters::apply(planning)?;
    }
    if aggregates && Shortcut::ConditionalCalls.is_on() {
        planning.rewrite_nodes(&conditional_calls::apply)?;
    }
    planning.rewrite_nodes(&|planning, node| {
        if Shortcut::LateColumns.is_on() && Shortcut::RuntimeFilters.is_on() {
            late_columns::apply(planning, node)?;
        }
        if Shortcut::ImpliedFilters.is_on() {
            imply_column_filters::apply(planning, node)?;
        }
        if Shortcut::EarlySizes.is_on() {
            early_sizes::apply(planning, node);
        }
        if Shortcut::FusedCalls.is_on() {
            fuse_calls::json_paths(planning, node);
        }
        if Shortcut::CommonExpressions.is_on() {
            common_subexpressions::apply(planning, node)?;
        }
        Ok(())
    })?;
    // An array that is used twice has become a column by now, and is built once.
    if Shortcut::FusedCalls.is_on() {
        planning.rewrite_nodes(&|planning, node| {
            fuse_calls::apply(planning, node);
            Ok(())
        })?;
    }
    prune_columns::apply(planning);
    Ok(())
}

fn rewrite_aggregates(planning: &mut Planning) -> Result<()> {
    if Shortcut::CountedCollections.is_on() {
        planning.rewrite_nodes(&count_collections::apply)?;
    }
    if Shortcut::MergedTotals.is_on() {
        merge_scalar_aggregates::apply(planning)?;
    }
    if Shortcut::SharedSubplans.is_on() {
        share_subplans::apply(planning)?;
    }
    planning.rewrite_nodes(&distinct_aggregates::apply)?;
    if Shortcut::RolledUpSets.is_on() {
        planning.rewrite_nodes(&grouping_sets::apply)?;
    }
    Ok(())
}

fn clean_up(planning: &mut Planning) -> Result<()> {
    prune_columns::apply(planning);
    planning.rewrite_nodes(&tidy)
}

/// The rules that look only at a node and at its inputs, which are tidy already.
fn tidy(planning: &mut Planning, node: &mut Plan) -> Result<()> {
    if Shortcut::EmptyInputs.is_on() {
        propagate_empty::apply(node);
    }
    if Shortcut::FlatUnions.is_on() {
        flatten_unions::apply(node);
    }
    if Shortcut::MergedProjections.is_on() {
        merge_projections::apply(node, planning.environment);
    }
    if Shortcut::TidyAggregates.is_on() {
        tidy_aggregates::apply(node);
    }
    if Shortcut::PushedLimits.is_on() {
        push_limits::apply(node);
    }
    Ok(())
}
