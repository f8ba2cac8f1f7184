//! A session: what lasts from one statement to the next.

mod catalog_choice;
mod configuration;
mod names;
mod run;
mod statement_checks;
mod time_limit;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow::record_batch::RecordBatch;
use jiff::Timestamp;
use jiff::civil::DateTime;
use skep_catalog::MetastoreOptions;
use skep_executor::{Executor, Runner};
use skep_functions::{BuiltIns, Registry};
use skep_parser::ast::ResourceKind;
use skep_parser::{CommandKind, parse_command};
use skep_store::{DEFAULT_FILE_SYSTEM, Store};
use skep_tables::Overlay;
use skep_types::settings::Settings;
use skep_types::{Error, Location, QueryContext, Result, Warnings};
use tempfile::TempDir;

use self::catalog_choice::default_warehouse;
pub(crate) use self::configuration::Configuration;
pub use self::run::Ending;
use crate::client::LastResult;
use crate::job::Job;
use crate::lacking_settings::CheckedFunctions;
use crate::mounts::Mounts;
use crate::settings::{MOUNTS, TIME_ZONE, WAREHOUSE};
use crate::{Script, commands, time_zone};

/// How a session starts.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keys and values, as `--hiveconf` gives them. Of two for one key, the later holds.
    pub settings: Vec<(String, String)>,
    /// Names and values, as `--hivevar` gives them.
    pub variables: Vec<(String, String)>,
    /// Use an empty warehouse, remove it when the session ends, and change no file outside it.
    pub ephemeral: bool,
    /// Check statements, following their DDL in memory, but run nothing and change nothing.
    pub check: bool,
    /// The time, in the session's zone, at which every statement starts.
    pub now: Option<DateTime>,
}

/// Runs statements one after another. It opens nothing until one needs it.
pub struct Session {
    /// The current database, in lower case.
    pub(crate) database: String,
    /// The catalog and the temporary objects.
    pub(crate) state: commands::State,
    pub(crate) configuration: Configuration,
    /// What ADD added: a local path for a file, and for a JAR what was written.
    pub(crate) resources: Vec<(ResourceKind, String)>,
    /// The warehouse, as it was named and where it is, once it may no longer change.
    warehouse: Option<(String, Location)>,
    /// Holds the remote files that ADD FILE fetched.
    pub(crate) downloads: Option<TempDir>,
    /// What the settings say of a Metastore.
    metastore: Result<Option<MetastoreOptions>>,
    runner: Arc<dyn Runner>,
    cancelled: Arc<AtomicBool>,
    warnings: Warnings,
    checking: bool,
    now: Option<DateTime>,
    overlay: Option<Arc<Overlay>>,
    /// Last, so that it goes after everything that lives in it.
    ephemeral: Option<TempDir>,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let warnings = Warnings::default();
        let mut configuration =
            Configuration::new(&options.settings, options.variables, &warnings)?;
        let ephemeral = options.ephemeral.then(|| TempDir::with_prefix("skep-")).transpose();
        let ephemeral =
            ephemeral.map_err(|cause| Error::file("use", &std::env::temp_dir(), cause))?;
        let warehouse = ephemeral.as_ref().map(|folder| folder.path().join("warehouse"));
        let unnamed = configuration.settings.text(&WAREHOUSE).is_empty();
        if let Some(folder) = warehouse.clone().or_else(|| unnamed.then(default_warehouse)) {
            configuration.set(WAREHOUSE.key, &folder.to_string_lossy(), &warnings)?;
        }
        configuration.initial = configuration.settings.clone();
        let mut session = Self {
            database: "default".into(),
            state: commands::State::default(),
            overlay: warehouse.as_deref().map(|folder| Arc::new(Overlay::new(folder.into()))),
            warehouse: warehouse.map(|folder| (folder.to_string_lossy().into(), folder.into())),
            metastore: Ok(None),
            configuration,
            resources: Vec::new(),
            downloads: None,
            runner: Arc::new(Executor::new(Arc::new(BuiltIns), Default::default())),
            cancelled: Arc::default(),
            warnings,
            checking: options.check,
            now: options.now,
            ephemeral,
        };
        session.follow_settings(&session.warnings.clone())?;
        Ok(session)
    }

    /// Has `runner` run the queries, in place of the session's own threads.
    pub fn run_on(&mut self, runner: Arc<dyn Runner>) {
        self.runner = runner;
    }

    /// Runs a script, and returns the rows of the last statement that has a result.
    pub fn query(&mut self, script: &str) -> Result<Vec<RecordBatch>> {
        let mut result = LastResult::default();
        self.run(&Script::new("<query>", script), &mut result)?;
        result.warnings.drain(..).for_each(|warning| self.warnings.add(warning));
        match result.failure.take() {
            Some(failure) => Err(failure.error),
            None => Ok(result.into_batches()),
        }
    }

    /// The warnings that no [`crate::Client`] has heard: those of the options and of [`Self::query`].
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    pub fn settings(&self) -> &Settings {
        &self.configuration.settings
    }

    pub fn database(&self) -> &str {
        &self.database
    }

    /// As `SET` does, but the value may be any text.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        self.configuration.set(key, value, &self.warnings)?;
        self.follow_settings(&self.warnings.clone())
    }

    /// Adds these mounts again, if a statement has set others in their place.
    pub fn keep_mounts(&mut self, mounts: &[String]) {
        self.configuration.keep_mounts(mounts);
    }

    /// Set it from any thread to stop the script that is running. The session clears it again.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    /// Removes what is temporary, but leaves threads and caches to a process that is about to exit.
    pub fn close_before_exit(self) {
        std::mem::forget(self.runner.clone());
    }

    fn job(&self, text: String, warnings: Warnings) -> Result<Job> {
        let settings = self.configuration.settings.clone();
        let time_zone = time_zone::named(settings.text(&TIME_ZONE))?;
        let now = self.now.map_or(Ok(Timestamp::now()), |now| time_zone.to_timestamp(now));
        let now = now.map_err(|cause| Error::execution(cause.to_string()))?;
        let mut mounts = Mounts::parse(settings.text(&MOUNTS))?;
        mounts.default_file_system = settings.text(&DEFAULT_FILE_SYSTEM).into();
        let warehouse = match self.warehouse_folder(&mounts) {
            Ok(folder) => {
                folder.local().into_iter().for_each(|folder| mounts.keep(folder.into()));
                folder
            }
            // The command may be the one that mounts it.
            Err(_) if parse_command(&text).is_some_and(|c| c.kind != CommandKind::Dfs) => {
                Location::default()
            }
            Err(error) => {
                return Err(Error {
                    message: format!("{error} (it holds {})", WAREHOUSE.key),
                    ..error
                });
            }
        };
        let files = self.resources.iter().filter(|(kind, _)| *kind == ResourceKind::File);
        let context = QueryContext {
            settings,
            time_zone,
            host: Arc::new(skep_types::Host {
                time_zone: time_zone::named("LOCAL")?,
                variables: std::env::vars_os().collect(),
                working_folder: std::env::current_dir().ok(),
                temp_folder: std::env::temp_dir(),
                ..Default::default()
            }),
            policy: Arc::default(),
            caches: Arc::default(),
            listener: Default::default(),
            now,
            database: self.database.clone(),
            user: configuration::user_name(),
            warnings,
            unset_variables: Vec::new(),
            moves: warehouse.local().map(skep_tables::moves_folder),
            cancelled: self.cancelled.clone(),
        };
        Ok(Job {
            text,
            store: Store::new(&context),
            context,
            functions: Arc::new(Registry::new(vec![
                self.state.functions.borrow().clone(),
                Arc::new(CheckedFunctions),
            ])),
            configuration: self.configuration.clone(),
            statement: Arc::default(),
            checking: self.checking,
            explaining: false,
            warehouse,
            added_files: files.map(|(_, path)| path.into()).collect(),
            mounts,
            overlay: self.overlay.clone(),
            runner: self.runner.clone(),
            progress: Arc::default(),
        })
    }
}
