//! Tells a window what it can spare itself, given the nodes around it.

use skep_dag::{Expr, Window, WindowLayout};
use skep_types::shortcuts::Shortcut;

use crate::plan::terms::{definitions, substituted};
use crate::plan::{ColumnSet, Plan};

/// `needed` has the columns that are read above the window.
pub(super) fn laid_out(window: &Window, input: &Plan, needed: &ColumnSet) -> Window {
    let consumed = input.columns().into_iter().map(|column| column.id);
    let consumed = consumed.filter(|id| !needed.contains(*id)).collect();
    let is_grouped = Shortcut::GroupedWindows.is_on()
        && !window.partition_by.is_empty()
        && is_grouped_by(input, window.partition_by.clone());
    Window { layout: WindowLayout { is_grouped, consumed }, ..window.clone() }
}

/// Whether rows with equal `keys` come one after another.
fn is_grouped_by(plan: &Plan, keys: Vec<Expr>) -> bool {
    match plan {
        Plan::Filter(input, _) => is_grouped_by(input, keys),
        Plan::Project(input, columns) => {
            let definitions = definitions(columns);
            is_grouped_by(input, keys.iter().map(|key| substituted(key, &definitions)).collect())
        }
        Plan::Window(_, Window { partition_by, .. }) => {
            keys.iter().all(|key| partition_by.contains(key) && !key.is_volatile())
                && partition_by.iter().all(|key| keys.contains(key))
        }
        _ => false,
    }
}
