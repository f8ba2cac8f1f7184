//! One job on the scheduler, from its submission to the removal of its shuffle files.

use std::time::{Duration, Instant};

use ballista_core::client::BallistaClient;
use ballista_core::error::BallistaError;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    CancelJobParams, CleanJobDataParams, ExecuteQueryParams, GetJobStatusParams, KeyValuePair,
    PartitionLocation, RemoveSessionParams, execute_query_result,
};
use datafusion::execution::SendableRecordBatchStream;
use futures::{StreamExt, TryStreamExt, stream};
use skep_types::{Error, QueryContext, Result};
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};

use crate::address::{Address, CONNECT_TIMEOUT};
use crate::ballista::{JOB_SETTINGS, MOST_MESSAGE_BYTES};
use crate::task::Parcels;
use crate::wire::Fault;

pub struct Scheduler<'a> {
    address: &'a Address,
    runtime: &'a Runtime,
    client: SchedulerGrpcClient<Channel>,
}

impl<'a> Scheduler<'a> {
    pub fn connect(address: &'a Address, runtime: &'a Runtime) -> Result<Self> {
        let channel = runtime.block_on(async {
            let endpoint = Endpoint::from_shared(address.url())?.connect_timeout(CONNECT_TIMEOUT);
            // Pings tell a scheduler that has gone from one that is busy with a large plan.
            let endpoint = endpoint.http2_keep_alive_interval(Duration::from_secs(1));
            endpoint.keep_alive_timeout(2 * CONNECT_TIMEOUT).connect().await
        });
        let client = SchedulerGrpcClient::new(channel.map_err(|e| address.unreachable(&e))?)
            .max_decoding_message_size(MOST_MESSAGE_BYTES as usize);
        Ok(Self { address, runtime, client })
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::execution(format!("the job failed on the scheduler at {}: {cause}", self.address))
    }
}

/// Dropping it stops the job, and frees what it holds on the cluster.
pub struct Job<'a> {
    scheduler: Scheduler<'a>,
    id: String,
    session: String,
    is_running: bool,
}

impl<'a> Job<'a> {
    pub fn submit(mut scheduler: Scheduler<'a>, plan: Vec<u8>) -> Result<Self> {
        let session = format!("skep-{:032x}", fastrand::u128(..));
        let pair = |&(key, value): &(&str, &str)| KeyValuePair {
            key: key.into(),
            value: Some(value.into()),
        };
        let mut request = tonic::Request::new(ExecuteQueryParams {
            session_id: session.clone(),
            operation_id: session.clone(),
            settings: JOB_SETTINGS.iter().map(pair).collect(),
            query: Some(Query::PhysicalPlan(plan)),
        });
        ballista_core::version::insert_version_header(request.metadata_mut());
        let answer = scheduler.runtime.block_on(scheduler.client.execute_query(request));
        match answer.map_err(|cause| scheduler.address.unreachable(&cause))?.into_inner().result {
            Some(execute_query_result::Result::Success(accepted)) => {
                Ok(Self { scheduler, id: accepted.job_id, session, is_running: true })
            }
            refusal => Err(scheduler.failure(format_args!("{refusal:?}"))),
        }
    }

    /// Waits for the end of the job. Its last stage's parcels are still on the executors.
    pub fn wait(&mut self, context: &QueryContext) -> Result<Parcels, Fault> {
        let (scheduler, start) = (&mut self.scheduler, Instant::now());
        let mut last_known = start;
        loop {
            context.check_cancelled()?;
            let asked =
                scheduler.client.get_job_status(GetJobStatusParams { job_id: self.id.clone() });
            let answer = scheduler.runtime.block_on(asked);
            let answer = answer.map_err(|cause| scheduler.address.unreachable(&cause))?;
            match answer.into_inner().status.and_then(|status| status.status) {
                Some(Status::Successful(job)) => {
                    self.is_running = false;
                    let fetches = stream::iter(job.partition_location).then(fetch);
                    return Ok(fetches
                        .map_err(BallistaError::into_datafusion)
                        .try_flatten()
                        .boxed());
                }
                Some(Status::Failed(job)) => {
                    self.is_running = false;
                    // A statement's own errors are all marked, so any other is the cluster's.
                    return Err(Fault::within(&job.error).unwrap_or(Fault::Lost(job.error)));
                }
                Some(Status::Queued(_) | Status::Running(_)) => last_known = Instant::now(),
                // A job has no status for a moment as it moves from one to the next.
                None if last_known.elapsed() < CONNECT_TIMEOUT => {}
                None => return Err(scheduler.failure("it no longer knows the job").into()),
            }
            let (least, most) = (Duration::from_millis(2), Duration::from_millis(100));
            std::thread::sleep((start.elapsed() / 10).clamp(least, most));
        }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let (Scheduler { client, runtime, .. }, job_id) = (&mut self.scheduler, self.id.clone());
        let tidy = async {
            if self.is_running {
                client.cancel_job(CancelJobParams { job_id: job_id.clone() }).await?;
            }
            client.clean_job_data(CleanJobDataParams { job_id, ..Default::default() }).await?;
            client.remove_session(RemoveSessionParams { session_id: self.session.clone() }).await
        };
        // What is left, the scheduler removes by itself later.
        _ = runtime.block_on(async { tokio::time::timeout(Duration::from_secs(1), tidy).await });
    }
}

async fn fetch(location: PartitionLocation) -> Result<SendableRecordBatchStream, BallistaError> {
    let layout = location.layout();
    let (Some(executor), Some(partition)) = (location.executor_meta, location.partition_id) else {
        return Err(BallistaError::Internal("a result has no location".into()));
    };
    let (port, most) = (executor.port as u16, MOST_MESSAGE_BYTES as usize);
    let connecting = BallistaClient::try_new(&executor.host, port, most, false, None, 1, 0, 0, 0);
    let mut client = connecting.await?;
    client.fetch_partition(&executor.id, &partition.into(), location.file_id, layout, false).await
}
