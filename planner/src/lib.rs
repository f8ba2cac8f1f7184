//! From a syntax tree to a DAG: `bind`, `decorrelate`, `rules`, `cost` (join order), `lower`.

pub mod bind;
mod cost;
mod decorrelate;
mod environment;
mod explain;
mod lower;
mod partitions;
mod physical;
pub mod plan;
mod planning;
mod rules;
mod settings;
mod unset_variables;

pub use environment::{BoundView, Environment, Tables, UserFunction};
pub use physical::{ExplainFormat, PhysicalPlan, plan_for_explain, plan_query};
pub use rules::materialized;
pub use settings::SETTINGS;
