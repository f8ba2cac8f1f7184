//! `skep-cluster scheduler`

use std::net::IpAddr;
use std::sync::Arc;

use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion::execution::SessionStateBuilder;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use skep_types::{Error, Result};
use tokio::net::TcpListener;

use crate::ballista::{Codec, CountedSlots, MOST_MESSAGE_BYTES};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Listen on this port; 0 picks a free one
    #[arg(long, default_value_t = 50050)]
    port: u16,

    /// Listen on this address. Whoever can reach it can use the cluster
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,

    /// The name by which executors reach this machine [default: the address it listens on]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,

    /// Run an executor's tasks elsewhere once it has been silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u64).range(3..=3600))]
    executor_timeout: u64,
}

pub async fn serve(arguments: Arguments) -> Result<()> {
    let Arguments { port, bind, advertise, executor_timeout } = arguments;
    let external_host = crate::listening::advertised(bind, advertise)?;
    let listener = crate::listening::bind(bind, port)?;
    let address = listener.local_addr().map_err(Error::internal)?;
    let mut config = SchedulerConfig {
        external_host,
        bind_host: bind.to_string(),
        bind_port: address.port(),
        executor_timeout_seconds: executor_timeout,
        expire_dead_executor_interval_seconds: 1,
        no_executors_grace_period_seconds: executor_timeout,
        // A finished job's plan holds its credentials, and only its status is still wanted.
        finished_job_state_clean_up_interval_seconds: 60,
        // The client removes a result once it has fetched it, however long that takes.
        finished_job_data_clean_up_interval_seconds: 3600,
        grpc_server_max_decoding_message_size: MOST_MESSAGE_BYTES,
        grpc_server_max_encoding_message_size: MOST_MESSAGE_BYTES,
        grpc_client_max_message_size: MOST_MESSAGE_BYTES,
        override_physical_codec: Some(Arc::new(Codec::default())),
        // No job names a function or a rule of DataFusion's, so none need be made for it.
        override_session_builder: Some(Arc::new(|config| {
            Ok(SessionStateBuilder::new().with_config(config).build())
        })),
        ..SchedulerConfig::default()
    };
    let serving = async {
        let cluster = BallistaCluster::new_from_config(&config).await?;
        let slots = CountedSlots(cluster.cluster_state());
        config.task_distribution = TaskDistributionPolicy::Custom(Arc::new(slots));
        let scheduler =
            create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, config.into()).await?;
        listener.set_nonblocking(true)?;
        eprintln!("scheduler listening on {address}");
        start_grpc_service_with_listener(TcpListener::from_std(listener)?, scheduler).await
    };
    serving.await.map_err(|cause| Error::execution(format!("the scheduler stopped: {cause}")))
}
