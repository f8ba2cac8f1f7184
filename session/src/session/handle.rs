//! What a program holds of a session, and how a statement begins.

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use skep_executor::Runner;
use skep_parser::ScriptStatement;
use skep_types::settings::Settings;
use skep_types::{Error, Host, Listener, Policy, Properties, QueryContext, Result, Warnings};

use super::core::{Core, Options};
use super::perform::{self, Depth};
use crate::client::Event;
use crate::cursor::Cursor;
use crate::cursor::mailbox::{Letter, Mailbox};
use crate::cursor::origin::Origin;
use crate::cursor::output::Output;
use crate::engine::{Engine, Work};
use crate::job::Job;
use crate::script::Script;
use crate::secrets::Secrets;
use crate::settings::TIME_LIMIT;
use crate::variables::Substituted;

/// A user, a [`Policy`], settings, variables and temporary objects. It opens nothing until a
/// statement needs it.
///
/// While a statement is being planned, or is writing, the session's methods wait for it.
pub struct Session {
    /// Empty while it is lent.
    core: OnceCell<Box<Core>>,
    way_back: (Sender<Box<Core>>, Receiver<Box<Core>>),
    pub(super) cancelled: Arc<AtomicBool>,
    pub(super) warnings: Warnings,
}

impl Session {
    /// It knows nothing of the process but what `host` says. `options` are not subject to `policy`.
    pub fn open(engine: &Engine, host: Host, policy: Policy, options: Options) -> Result<Self> {
        let warnings = Warnings::default();
        let core = Box::new(Core::new(engine, host, policy, options, &warnings)?).into();
        Ok(Self { core, way_back: mpsc::channel(), cancelled: Arc::default(), warnings })
    }

    /// Begins one statement, and returns at once. Any failure comes through the cursor.
    pub fn execute(&mut self, statement: &str) -> Cursor {
        self.execute_with(statement, &Properties::new())
    }

    /// As [`Self::execute`], with settings or variables that hold for this statement alone.
    pub fn execute_with(&mut self, statement: &str, overlay: &Properties) -> Cursor {
        self.execute_only(Script::new("<query>", statement), overlay)
    }

    pub(super) fn execute_only(&mut self, script: Script, overlay: &Properties) -> Cursor {
        let script = Arc::new(script);
        let wrong = match &skep_parser::split_script(&script.text)[..] {
            [only] => return self.begin(&script, only, overlay, Arc::default(), Depth::Alone),
            others => format!("one statement was expected, and there are {}", others.len()),
        };
        let mailbox = Mailbox::new(Arc::default());
        mailbox.post(Letter::End(Err(Error::semantic(wrong))));
        Cursor::new(self.origin(&script, 0..script.text.len()), QueryContext::default(), mailbox)
    }

    /// From now on the session is subject to `policy`, and RESET goes back to its present settings.
    pub fn confine(&mut self, policy: Policy) {
        let configuration = &mut self.core_mut().configuration;
        configuration.policy = Arc::new(policy);
        configuration.initial = configuration.settings.clone();
    }

    /// Does what `USE` does. The name may be any text.
    pub fn use_database(&mut self, name: &str) -> Result<()> {
        let core = self.core_mut();
        let job = core.job("", QueryContext::default())?;
        core.database = core.state.database_named(&job, &name.to_lowercase())?;
        Ok(())
    }

    /// Has `runner` run the queries, in place of the engine's threads.
    pub fn run_on(&mut self, runner: Arc<dyn Runner>) {
        self.core_mut().runner = runner;
    }

    /// The warnings that no [`crate::Client`] has heard: those of the options and of [`Self::query`].
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    pub fn settings(&self) -> &Settings {
        &self.core().configuration.settings
    }

    /// Does what `SET name=value` does, with no variable substituted in the value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let warnings = self.warnings.clone();
        self.core_mut().configuration.assign(name, value, &warnings)?;
        self.core_mut().follow_settings(&warnings)
    }

    pub fn database(&self) -> &str {
        &self.core().database
    }

    /// Adds these mounts again, if a statement has set others in their place.
    pub fn keep_mounts(&mut self, mounts: &[String]) {
        self.core_mut().configuration.keep_mounts(mounts);
    }

    /// A script without its secrets, to be shown or saved.
    pub fn scrubbed(&self, script: &str) -> String {
        Secrets::new(&self.core().configuration, &Substituted::default()).scrub_script(script)
    }

    /// Set it from any thread to stop the script that is running. The session clears it again.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    /// Removes what is temporary, but leaves threads and caches to a process that is about to exit.
    pub fn close_before_exit(self) {
        std::mem::forget((self.core().runner.clone(), self.core().engine.clone()));
    }

    pub(super) fn core(&self) -> &Core {
        self.core.get_or_init(|| self.way_back.1.recv().expect("the session holds a sender"))
    }

    pub(super) fn core_mut(&mut self) -> &mut Core {
        self.core();
        self.core.get_mut().expect("it has just come back")
    }

    fn origin(&self, script: &Arc<Script>, span: std::ops::Range<usize>) -> Origin {
        let (configuration, script) = (self.core().configuration.clone(), script.clone());
        Origin { script, span, configuration, substituted: Arc::default(), began: Instant::now() }
    }

    pub(super) fn begin(
        &mut self,
        script: &Arc<Script>,
        statement: &ScriptStatement,
        overlay: &Properties,
        cancelled: Arc<AtomicBool>,
        depth: Depth,
    ) -> Cursor {
        let mailbox = Mailbox::new(cancelled.clone());
        let notices = mailbox.clone();
        let listener =
            Listener::new(move |notice| notices.post(Letter::Event(Event::Notice(notice))));
        let context = QueryContext { cancelled, listener, ..QueryContext::default() };
        let origin = self.origin(script, statement.span.clone());
        let mut cursor = Cursor::new(origin, context, mailbox.clone());
        let begun = crate::panics::catch_panics(|| {
            let core = self.core_mut();
            let (own, warnings) = (core.configuration.clone(), &cursor.context.warnings);
            let assign = |(name, value): (&String, &String)| {
                core.configuration.assign(name, value, warnings)
            };
            let job = overlay.iter().try_for_each(assign).and_then(|()| {
                cursor.origin.configuration = core.configuration.clone();
                core.prepare(statement, &mut cursor.origin, &cursor.context)
            });
            core.configuration = own;
            let job = job?;
            (cursor.context, cursor.progress) = (job.context.clone(), job.progress.clone());
            cursor.rows_written = job.rows_written.clone();
            self.hand_over(job, &mut cursor, &mailbox, depth)
        });
        begun.unwrap_or_else(|error| mailbox.post(Letter::End(Err(error))));
        cursor
    }

    fn hand_over(
        &mut self,
        job: Job,
        cursor: &mut Cursor,
        mailbox: &Arc<Mailbox>,
        depth: Depth,
    ) -> Result<()> {
        let (engine, settings) = (self.core().engine.clone(), &job.context.settings);
        let limit = Some(settings.duration(&TIME_LIMIT)?).filter(|limit| !limit.is_zero());
        if let Some(due) = limit.and_then(|limit| cursor.origin.began.checked_add(limit)) {
            let (key, limit, mailbox) =
                (TIME_LIMIT.key, settings.text(&TIME_LIMIT), mailbox.clone());
            let late = Error::execution(format!("the statement outlasted {key}={limit}"));
            cursor.alarm = Some(engine.alarms.set(due, move || mailbox.stop(late))?);
        }
        let core = Lent { core: self.core.take(), way_back: self.way_back.0.clone() };
        let output = Output::new(mailbox.clone());
        let run = Box::new(move || perform::perform(core, job, output, depth));
        engine.threads.run(Work { run, has_ended: mailbox.has_ended.clone() })
    }
}

/// Waits for the core, so that what is temporary is gone when this returns.
impl Drop for Session {
    fn drop(&mut self) {
        self.core();
    }
}

/// The core goes back to its session when this is dropped.
struct Lent {
    core: Option<Box<Core>>,
    way_back: Sender<Box<Core>>,
}

impl Deref for Lent {
    type Target = Core;

    fn deref(&self) -> &Core {
        self.core.as_ref().expect("it is there until it is dropped")
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut Core {
        self.core.as_mut().expect("it is there until it is dropped")
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        self.core.take().into_iter().for_each(|core| _ = self.way_back.send(core));
    }
}
