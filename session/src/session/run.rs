//! Runs a script: splits it, and sends each statement its way.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Instant;

use skep_parser::ast::{self, StatementKind};
use skep_parser::{Command, CommandKind, ScriptStatement};
use skep_types::shortcuts::Shortcuts;
use skep_types::{Error, ErrorKind, Field, Result, Warnings};

use super::{statement_checks, time_limit};
use crate::job::Job;
use crate::rows::for_client;
use crate::secrets::Secrets;
use crate::settings::IGNORE_ERRORS;
use crate::variables::Substituted;
use crate::{Client, Report, RowSink, Script, Session, Started, StatementClass};
use crate::{client_commands, commands, explain, lacking_settings, panics};

/// Planning recurses over trees as high as the parser allows. Only the pages that it touches cost memory.
const STACK_BYTES: usize = 256 << 20;

const MAX_SOURCE_DEPTH: usize = 32;

/// How a script ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every statement ran. The exit status is the last one's, or in a check the last failure's.
    Finished(u8),
    /// A failure, with this exit status, stopped it.
    Stopped(u8),
    /// `quit` or `exit` stopped it, with this exit status.
    Quit(u8),
}

impl Ending {
    pub fn status(self) -> u8 {
        let (Self::Finished(status) | Self::Stopped(status) | Self::Quit(status)) = self;
        status
    }
}

/// What a statement leaves to the script's loop.
enum Next {
    Continue,
    Source(Script),
    Quit,
}

enum Parsed {
    Command(Command),
    Sql(ast::Statement),
}

impl Session {
    /// Runs a script. Failed statements are reported to `client`; an error here is the client's own.
    pub fn run(&mut self, script: &Script, client: &mut dyn Client) -> Result<Ending> {
        thread::scope(|scope| {
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            let run = || panics::catch_panics(|| self.run_script(script, client, 0));
            let running = thread.spawn_scoped(scope, run);
            let running =
                running.map_err(|e| Error::execution(format!("cannot start a thread: {e}")))?;
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// A script without its secrets, to be shown or saved.
    pub fn scrubbed(&self, script: &str) -> String {
        Secrets::new(&self.configuration, &Substituted::default()).scrub_script(script)
    }

    fn run_script(
        &mut self,
        script: &Script,
        client: &mut dyn Client,
        depth: usize,
    ) -> Result<Ending> {
        let mut status = 0;
        for statement in skep_parser::split_script(&script.text) {
            let ending = self.run_statement(script, &statement, client, depth)?;
            status = if self.checking && ending.status() == 0 { status } else { ending.status() };
            match ending {
                Ending::Finished(_) => {}
                Ending::Stopped(_) => return Ok(ending),
                Ending::Quit(_) => return Ok(Ending::Quit(status)),
            }
        }
        Ok(Ending::Finished(status))
    }

    fn run_statement(
        &mut self,
        script: &Script,
        statement: &ScriptStatement,
        client: &mut dyn Client,
        depth: usize,
    ) -> Result<Ending> {
        let (began, warnings) = (Instant::now(), Warnings::default());
        let mut substituted = Arc::<Substituted>::default();
        // Looking names up for completion may have opened the catalog.
        self.follow_settings(&warnings)?;
        let outcome = panics::catch_panics(|| {
            statement_checks::check_encoding(script, statement)?;
            statement_checks::check_is_whole(script, statement)?;
            substituted = Arc::new(self.configuration.substitute(statement.text)?);
            let mut job = self.job(substituted.text.clone(), warnings.clone())?;
            job.statement = substituted.clone();
            job.context.unset_variables =
                statement_checks::check_variables(statement.text, &substituted)?;
            let _shortcuts = Shortcuts::of(&job.context.settings)?.enter();
            let context = job.context.clone();
            let next = time_limit::within(&context, || {
                self.dispatch(statement.text, &mut job, client, depth)
            })?;
            for reference in &context.unset_variables {
                warnings.add(format!("the variable {reference} is not set, and stays as typed"));
            }
            Ok(next)
        });
        // A decoder that was waiting for a remote file reports Ctrl-C as a failure to read it.
        let outcome = outcome.map_err(|error| match Error::cancelled() {
            cancelled
                if error.message.ends_with(&cancelled.message)
                    && self.cancelled.load(Ordering::Relaxed) =>
            {
                cancelled
            }
            _ => error,
        });
        self.follow_settings(&warnings)?;
        let secrets = || Secrets::new(&self.configuration, &substituted);
        let failure = outcome.as_ref().err().map(|error| {
            let (mut secrets, span) = (secrets(), error.span.clone().unwrap_or_default());
            secrets.note_quoted(&substituted.text, &span);
            let error = Error { message: secrets.scrub(&error.message), ..error.clone() };
            let (span, offset) = (substituted.original_span(span), statement.span.start);
            script.failure(error, offset + span.start..offset + span.end, &secrets)
        });
        let mut warnings = warnings.take();
        if !warnings.is_empty() {
            let secrets = secrets();
            warnings.iter_mut().for_each(|warning| *warning = secrets.scrub(warning));
        }
        let status = failure.as_ref().map_or(0, |failure| failure.status());
        let place =
            warnings.first().map(|_| (script.name.clone(), script.line_at(statement.span.start)));
        client.finished(&Report { warnings, place, failure, elapsed: began.elapsed() })?;
        Ok(match outcome {
            Ok(Next::Continue) => Ending::Finished(0),
            Ok(Next::Source(script)) => self.run_script(&script, client, depth + 1)?,
            Ok(Next::Quit) => Ending::Quit(0),
            Err(error) if error.kind == ErrorKind::Cancelled => {
                self.cancelled.store(false, Ordering::Relaxed);
                Ending::Stopped(status)
            }
            Err(_) if self.checking || self.settings().boolean(&IGNORE_ERRORS) => {
                Ending::Finished(status)
            }
            Err(_) => Ending::Stopped(status),
        })
    }

    fn dispatch(
        &mut self,
        text: &str,
        job: &mut Job,
        client: &mut dyn Client,
        depth: usize,
    ) -> Result<Next> {
        let parsed = parse(&job.text);
        let class = match &parsed {
            Ok(Parsed::Command(_)) => StatementClass::Command,
            Ok(Parsed::Sql(ast::Statement { kind: StatementKind::Query(_), .. })) => {
                StatementClass::Query
            }
            _ => StatementClass::Statement,
        };
        let settings = &job.context.settings;
        let scrubbed = &|| job.secrets().scrub_script(text);
        client.started(&Started { text, scrubbed, class, settings, progress: &job.progress });
        job.context.check_cancelled()?;
        if let Ok(Parsed::Sql(statement)) = &parsed {
            lacking_settings::check_statement(job, &statement.kind)?;
        }
        match parsed? {
            Parsed::Command(Command { kind: CommandKind::Quit, .. }) => return Ok(Next::Quit),
            Parsed::Command(Command { kind: CommandKind::Source, argument }) => {
                if depth == MAX_SOURCE_DEPTH {
                    let message = format!("scripts source each other more than {depth} deep");
                    return Err(Error::execution(message));
                }
                let path = job.resolve(argument.trim_matches(['\'', '"']))?;
                let path = path.local().ok_or_else(|| {
                    Error::unsupported(format_args!("SOURCE of {path}, which is not local"))
                })?;
                return Ok(Next::Source(Script::read(path)?.named(argument)));
            }
            Parsed::Command(command) => client_commands::run(self, job, &command, client)?,
            Parsed::Sql(statement) => match &statement.kind {
                StatementKind::Query(query) => self.run_query(job, query, client)?,
                StatementKind::Explain(request) => {
                    job.explaining = true;
                    explain::run(self, job, request, client)?;
                }
                _ => commands::run(self, job, &statement, client)?,
            },
        }
        Ok(Next::Continue)
    }

    fn run_query(&self, job: &Job, query: &ast::Query, rows: &mut dyn RowSink) -> Result<()> {
        let tables = self.state.tables(job)?;
        let bound = skep_planner::bind::bind_printed_query(query, job.environment(&tables))?;
        let plan = job.plan(bound.query, vec![None], &tables)?;
        let columns = bound.headers.into_iter().zip(bound.fields);
        let columns: Vec<_> = columns.map(|(name, field)| Field::new(name, field.ty)).collect();
        rows.start(&columns, &job.context)?;
        job.run(&plan.dag, &mut |batch| rows.rows(for_client(batch, &columns)?)).map(drop)
    }
}

fn parse(text: &str) -> Result<Parsed> {
    if let Some(command) = skep_parser::parse_command(text) {
        return Ok(Parsed::Command(command));
    }
    let statement = skep_parser::parse_statement(text);
    statement.map(Parsed::Sql).map_err(|e| Error::new(ErrorKind::Parse, e.message).at(e.span))
}
