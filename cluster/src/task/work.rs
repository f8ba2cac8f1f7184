//! All that the tasks of a stage are told: their DAG, and what is fixed for the statement.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::Timestamp;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use serde::{Deserialize, Serialize};
use skep_dag::settings::THREADS;
use skep_types::settings::Settings;
use skep_types::{Error, QueryContext, Result};

use crate::plan::{Fragment, Output, Stage};
use crate::wire;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// It holds the statement's credentials, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Work {
    version: String,
    pub stage: usize,
    pub fragment: Fragment,
    pub output: Output,
    settings: BTreeMap<String, String>,
    time_zone: String,
    now: i128,
    database: String,
    user: String,
}

impl Work {
    pub fn new(number: usize, stage: &Stage, context: &QueryContext) -> Result<Self> {
        let time_zone =
            DateTimePrinter::new().time_zone_to_string(&context.time_zone).map_err(|_| {
                Error::execution("this machine's time zone has no name; set hive.local.time.zone")
            })?;
        Ok(Self {
            version: VERSION.into(),
            stage: number,
            fragment: stage.fragment.clone(),
            output: stage.output.clone(),
            settings: skep_store::with_environment(&context.settings).0,
            time_zone,
            now: context.now.as_nanosecond(),
            database: context.database.clone(),
            user: context.user.clone(),
        })
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        match wire::decode::<Self>(bytes)? {
            work if work.version == VERSION => Ok(work),
            Self { version, .. } => Err(Error::execution(format!(
                "the client is skep-cluster {version}, and an executor is {VERSION}"
            ))),
        }
    }

    pub fn context(&self, defaults: &Settings, cancelled: Arc<AtomicBool>) -> Result<QueryContext> {
        let mut settings = defaults.clone();
        settings.0.extend(self.settings.clone());
        // A task that runs again must give the same rows, in the same order.
        settings.0.insert(THREADS.key.into(), "1".into());
        let time_zone = DateTimeParser::new().parse_time_zone(&self.time_zone).map_err(|_| {
            Error::execution(format!("an executor does not know the time zone {}", self.time_zone))
        })?;
        Ok(QueryContext {
            settings: Arc::new(settings),
            time_zone,
            now: Timestamp::from_nanosecond(self.now).map_err(Error::internal)?,
            database: self.database.clone(),
            user: self.user.clone(),
            cancelled,
            ..QueryContext::default()
        })
    }
}
