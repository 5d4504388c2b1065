//! Runs `udaf` aggregates on a Ballista cluster.
//!
//! The scheduler, each executor and the client start from the same [`Registry`]. The default
//! settings bind to loopback. Ballista has no authentication, so its ports need a trusted network.
//!
//! ```no_run
//! # async fn roles(registry: udaf::Registry) -> datafusion::error::Result<()> {
//! // In one process:
//! udaf_ballista::run_scheduler(&registry, Default::default()).await?;
//! // In one on each machine:
//! udaf_ballista::run_executor(&registry, Default::default()).await?;
//! // In the client:
//! let context = udaf_ballista::connect(&registry, "df://127.0.0.1:50050").await?;
//! # Ok(())
//! # }
//! ```

mod codec;
mod functions;
mod windows;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::utils::default_session_builder;
pub use ballista_executor::executor_process::ExecutorProcessConfig;
use ballista_executor::executor_process::start_executor_process;
use ballista_scheduler::cluster::BallistaCluster;
pub use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
pub use datafusion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::FunctionRegistry;
use datafusion::prelude::{SessionConfig, SessionContext};
use udaf::Registry;

use self::codec::Codec;

/// Under the other policy, an executor that cannot decode a task tells only its own log why.
const POLICY: TaskSchedulingPolicy = TaskSchedulingPolicy::PullStaged;

/// Serves as the scheduler, until it fails.
///
/// It sets the session builder, the codecs and the scheduling policy of `config`.
pub async fn run_scheduler(registry: &Registry, mut config: SchedulerConfig) -> Result<()> {
    let host: IpAddr = config.bind_host.parse().map_err(external)?;
    let codec = Arc::new(Codec::new(registry, "the scheduler"));
    let registry = registry.clone();
    let session = move |settings| {
        let context = SessionContext::new_with_state(default_session_builder(settings)?);
        register(&context, &registry).map(|()| context.state())
    };
    // A clash of names is reported now, and not at the first query.
    session(SessionConfig::new())?;
    config.override_session_builder = Some(Arc::new(session));
    config.override_logical_codec = Some(codec.clone());
    config.override_physical_codec = Some(codec);
    config.scheduling_policy = POLICY;
    let cluster = BallistaCluster::new_from_config(&config).await.map_err(external)?;
    let address = SocketAddr::new(host, config.bind_port);
    start_server(cluster, address, Arc::new(config)).await.map_err(external)
}

/// Serves as an executor, until it fails or is told to stop.
///
/// It sets the codecs and the scheduling policy of `config`.
pub async fn run_executor(registry: &Registry, mut config: ExecutorProcessConfig) -> Result<()> {
    let codec = Arc::new(Codec::new(registry, "an executor"));
    config.override_logical_codec = Some(codec.clone());
    config.override_physical_codec = Some(codec);
    config.task_scheduling_policy = POLICY;
    start_executor_process(Arc::new(config)).await.map_err(external)
}

/// A context whose queries run on the cluster at `url`, such as `df://127.0.0.1:50050`.
pub async fn connect(registry: &Registry, url: &str) -> Result<SessionContext> {
    let codec = Arc::new(Codec::new(registry, "the client"));
    let config = SessionConfig::new_with_ballista()
        .with_ballista_logical_extension_codec(codec.clone())
        .with_ballista_physical_extension_codec(codec);
    let context = SessionContext::remote_with_state(url, default_session_builder(config)?).await?;
    register(&context, registry).map(|()| context)
}

fn register(context: &SessionContext, registry: &Registry) -> Result<()> {
    udaf_datafusion::register(context, registry)?;
    context.state_ref().write().register_function_rewrite(Arc::new(windows::RefuseWhatIsLost))
}

fn external(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/ballista.md")]
mod manual {}
