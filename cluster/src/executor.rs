//! `skep-cluster executor`

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::registry::BallistaFunctionRegistry;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use skep_dag::settings::{MEMORY_LIMIT, memory_limit};
use skep_executor::SPILL_DIRECTORY;
use skep_types::settings::Settings;
use skep_types::{Error, Result};

use crate::address::{Address, CONNECT_TIMEOUT};
use crate::ballista::{Codec, MOST_MESSAGE_BYTES};
use crate::listening;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Work for this scheduler
    #[arg(long, value_name = "HOST:PORT")]
    scheduler: Address,

    /// Listen on this address. Whoever can reach it can use the executor
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,

    /// The name by which the others reach this machine [default: the address it listens on]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,

    /// Serve rows to executors and clients on this port [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,

    /// Take tasks from the scheduler on this port [default: a free one]
    #[arg(long, value_name = "PORT", default_value_t = 0, hide_default_value = true)]
    task_port: u16,

    /// Run this many tasks at once [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    tasks: Option<NonZero<u16>>,

    /// Keep shuffled and spilled rows in a private folder in here [default: the temporary folder]
    #[arg(long, value_name = "FOLDER")]
    work_dir: Option<PathBuf>,
}

pub async fn serve(arguments: Arguments) -> Result<()> {
    let Arguments { scheduler, bind, advertise, port, task_port, tasks, work_dir } = arguments;
    let external_host = Some(listening::advertised(bind, advertise)?);
    await_scheduler(&scheduler).await?;
    let parent = work_dir.unwrap_or_else(std::env::temp_dir);
    let folder =
        private_folder(&parent).map_err(|cause| Error::file("write in", &parent, cause))?;
    let work_dir = folder.path().to_string_lossy().into_owned();

    let mut defaults = Settings::default();
    let tasks = tasks.map_or_else(|| skep_dag::settings::threads(&defaults), |n| n.get().into());
    let memory = memory_limit(&defaults) / tasks as u64;
    defaults.0.insert(MEMORY_LIMIT.key.into(), memory.to_string());
    defaults.0.insert(SPILL_DIRECTORY.key.into(), work_dir.clone());

    // Ballista binds the ports itself, and must be told their numbers.
    let listeners = [listening::bind(bind, port)?, listening::bind(bind, task_port)?];
    let [rows, control] = listeners.map(|listener| listener.local_addr().map_err(Error::internal));
    let (rows, control) = (rows?, control?);
    let config = ExecutorProcessConfig {
        bind_host: listening::spelled(bind),
        external_host,
        port: rows.port(),
        grpc_port: control.port(),
        scheduler_host: scheduler.host.clone(),
        scheduler_port: scheduler.port,
        vcores: tasks,
        work_dir: Some(work_dir),
        // A task that is being stopped may write after its job's files have been removed.
        job_data_clean_up_interval_seconds: 3600,
        job_data_ttl_seconds: 24 * 3600,
        executor_heartbeat_interval_seconds: 1,
        grpc_max_decoding_message_size: MOST_MESSAGE_BYTES,
        grpc_max_encoding_message_size: MOST_MESSAGE_BYTES,
        override_physical_codec: Some(Arc::new(Codec {
            defaults: defaults.into(),
            ..Codec::default()
        })),
        override_function_registry: Some(Arc::new(BallistaFunctionRegistry {
            scalar_functions: HashMap::new(),
            aggregate_functions: HashMap::new(),
            window_functions: HashMap::new(),
            higher_order_functions: HashMap::new(),
        })),
        ..ExecutorProcessConfig::default()
    };
    let health = config.health.clone();
    tokio::spawn(async move {
        while !health.is_ready() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        eprintln!("executor listening on {rows} and {control}, with room for {tasks} tasks");
    });
    start_executor_process(config.into()).await.map_err(|cause| {
        Error::execution(format!("cannot work for the scheduler at {scheduler}: {cause}"))
    })
}

/// The scheduler may have been started in the same moment.
async fn await_scheduler(scheduler: &Address) -> Result<()> {
    let start = Instant::now();
    while let Err(error) = scheduler.has_executor().await {
        if start.elapsed() > CONNECT_TIMEOUT {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// Shuffle files hold users' rows, so nobody else may read them.
fn private_folder(parent: &std::path::Path) -> std::io::Result<tempfile::TempDir> {
    std::fs::create_dir_all(parent)?;
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("skep-executor-").permissions(private).tempdir_in(parent)
}
