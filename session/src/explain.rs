//! EXPLAIN. With ANALYZE the statement runs, but its rows are dropped and no table changes.

use skep_dag::{Dag, EdgeKind, Profile};
use skep_parser::ast::{Explain, ExplainOption, StatementKind};
use skep_planner::ExplainFormat;
use skep_planner::bind::bind_query;
use skep_types::{Error, Result};

use crate::commands::{self, State};
use crate::job::Job;
use crate::rows::RowSink;
use crate::temp_folder::temp_folder;

pub(crate) fn run(
    state: &State,
    job: &Job,
    explain: &Explain,
    rows: &mut dyn RowSink,
) -> Result<()> {
    let mut format = ExplainFormat::Text;
    for option in &explain.options {
        match option {
            ExplainOption::Formatted => format = ExplainFormat::Json,
            ExplainOption::Html => format = ExplainFormat::Html,
            // These print something other than a plan, which programs read.
            ExplainOption::Ast
            | ExplainOption::Authorization
            | ExplainOption::Ddl
            | ExplainOption::Dependency
            | ExplainOption::Locks
            | ExplainOption::Rewrite => {
                return Err(Error::unsupported(format!("EXPLAIN {option:?}").to_uppercase()));
            }
            _ => {}
        }
    }
    let planned = match &explain.statement.kind {
        StatementKind::Query(query) => {
            let tables = state.tables(job)?;
            let bound = bind_query(query, job.environment(&tables))?;
            Some((job.plan(bound.query, vec![None], &tables)?, tables))
        }
        _ => commands::plan(state, job, &explain.statement)?,
    };
    let (plan, _tables) = planned.unzip();
    let text = match plan {
        Some(plan) if explain.options.contains(&ExplainOption::Analyze) && !job.checking => {
            plan.explain(format, Some(&measure(plan.dag.clone(), job)?))
        }
        Some(plan) => plan.explain(format, None),
        None if format == ExplainFormat::Json => r#"{"vertices": [], "edges": []}"#.into(),
        None => "This statement runs no query, so it has no plan.".into(),
    };
    rows.send_lines("Explain", job.secrets().scrub(&text).lines(), &job.context)
}

/// Runs `dag`, with what it writes going to folders that are then removed.
fn measure(mut dag: Dag, job: &Job) -> Result<Profile> {
    let mut folders = Vec::new();
    for edge in &mut dag.edges {
        if let EdgeKind::Write(sink) = &mut edge.kind {
            let folder = temp_folder(&job.context.host, "skep-explain-")?;
            sink.staging = folder.path().into();
            folders.push(folder);
        }
    }
    Ok(job.run(&dag, &mut |_| Ok(()))?.profile)
}
