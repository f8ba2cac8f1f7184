//! Tells Ballista's round robin how many tasks each executor has room for.
//!
//! Ballista's own count never gets back the slot of a task whose stage was rolled back or whose job
//! has ended. An executor would lose one with each such task, until every job waited for ever.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use ballista_core::JobId;
use ballista_core::error::BallistaError;
use ballista_core::serde::protobuf::AvailableVcores;
use ballista_core::serde::scheduler::ExecutorData;
use ballista_scheduler::cluster::memory::InMemoryClusterState;
use ballista_scheduler::cluster::{BoundTask, ClusterState, DistributionPolicy};
use ballista_scheduler::config::TaskDistributionPolicy;
use ballista_scheduler::state::task_manager::JobInfoCache;
use datafusion::error::Result;

/// Counts an executor's running tasks afresh each time.
pub struct CountedSlots(pub Arc<dyn ClusterState>);

#[async_trait::async_trait]
impl DistributionPolicy for CountedSlots {
    async fn bind_tasks(
        &self,
        budgets: Vec<&mut AvailableVcores>,
        jobs: Arc<HashMap<JobId, JobInfoCache>>,
    ) -> Result<Vec<BoundTask>> {
        let mut running: HashMap<String, u32> = HashMap::new();
        for job in jobs.values() {
            for task in job.execution_graph.read().await.running_tasks() {
                *running.entry(task.executor_id).or_default() += 1;
            }
        }
        let counted = InMemoryClusterState::default();
        for AvailableVcores { executor_id, vcores } in budgets {
            let Ok(executor) = self.0.get_executor_metadata(executor_id).await else { continue };
            // Ballista offers no executor for which its own count is zero.
            *vcores = executor.specification.vcores;
            let room = ExecutorData {
                executor_id: executor_id.clone(),
                total_vcores: *vcores,
                available_vcores: vcores.saturating_sub(*running.get(executor_id).unwrap_or(&0)),
            };
            counted
                .register_executor(executor, room)
                .await
                .map_err(BallistaError::into_datafusion)?;
        }
        let bound = counted.bind_schedulable_tasks(TaskDistributionPolicy::RoundRobin, jobs, None);
        bound.await.map_err(BallistaError::into_datafusion)
    }

    fn name(&self) -> &str {
        "round robin, with slots counted afresh"
    }
}

impl fmt::Debug for CountedSlots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
