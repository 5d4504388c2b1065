//! One program for every role in a cluster. With no subcommand, it tries out a small one.

use std::error::Error;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use clap::Parser;
use datafusion::prelude::CsvReadOptions;
use udaf::{Registry, Udaf};
use udaf_ballista::{ExecutorProcessConfig, SchedulerConfig};

/// The middle value, or the mean of the middle two.
#[derive(Udaf, Clone, Default)]
struct Median {
    count: usize,
    values: Vec<f64>,
}

#[udaf::aggregate]
impl Median {
    #[reduce]
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.values.push(value);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.count += other.count;
        self.values.extend(&other.values);
    }

    #[finish]
    fn median(&mut self) -> Option<f64> {
        self.values.sort_by(f64::total_cmp);
        let (lower, upper) = (self.count.checked_sub(1)? / 2, self.count / 2);
        Some(self.values[lower].midpoint(self.values[upper]))
    }
}

const IRIS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/iris.csv");
const MEDIANS: &str = r#"select class, udafMedian("petalWidth") as "udafmedian(petalWidth)"
                         from t group by class order by class"#;

#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    role: Option<Role>,
    /// The scheduler's address
    #[arg(long, global = true, default_value = "127.0.0.1")]
    scheduler_host: String,
    /// The scheduler's port
    #[arg(long, global = true, default_value_t = 50050)]
    scheduler_port: u16,
}

#[derive(clap::Subcommand)]
enum Role {
    /// Plans queries and hands out their tasks
    Scheduler,
    /// Runs tasks
    Executor {
        /// The address of this machine, which others must be able to reach
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
        #[arg(long, default_value_t = 50051)]
        port: u16,
    },
    /// Runs a query over the table `t`
    Sql {
        #[arg(default_value = MEDIANS)]
        query: String,
        /// The table's file or folder, at the same path on every machine
        #[arg(long, default_value = IRIS)]
        csv: String,
    },
}

/// A child process that ends with its owner.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn try_out() -> Result<(), Box<dyn Error>> {
    let free_port = || TcpListener::bind("127.0.0.1:0")?.local_addr().map(|free| free.port());
    let port = free_port()?;
    let start = |role: &[&str]| {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(role).args(["--scheduler-port", &port.to_string()]).spawn().map(Process)
    };
    let mut scheduler = start(&["scheduler"])?;
    while TcpStream::connect(("127.0.0.1", port)).is_err() && scheduler.0.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(50));
    }
    let executor = || start(&["executor", "--port", &free_port()?.to_string()]);
    let _executors = [executor()?, executor()?];
    if start(&["sql"])?.0.wait()?.success() { Ok(()) } else { Err("the query failed".into()) }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let Options { role, scheduler_host, scheduler_port } = Options::parse();
    let registry = Registry::new().with_as::<Median>("udafMedian")?;
    match role {
        None => try_out()?,
        Some(Role::Scheduler) => {
            let config = SchedulerConfig {
                bind_host: scheduler_host.clone(),
                external_host: scheduler_host,
                bind_port: scheduler_port,
                ..Default::default()
            };
            udaf_ballista::run_scheduler(&registry, config).await?;
        }
        Some(Role::Executor { host, port }) => {
            let config = ExecutorProcessConfig {
                scheduler_host,
                scheduler_port,
                bind_host: host.clone(),
                external_host: Some(host),
                port,
                ..Default::default()
            };
            udaf_ballista::run_executor(&registry, config).await?;
        }
        Some(Role::Sql { query, csv }) => {
            let url = format!("df://{scheduler_host}:{scheduler_port}");
            let context = udaf_ballista::connect(&registry, &url).await?;
            context.register_csv("t", csv, CsvReadOptions::new()).await?;
            context.sql(&query).await?.show().await?;
        }
    }
    Ok(())
}
