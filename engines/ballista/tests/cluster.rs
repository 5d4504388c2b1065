//! Clusters of real processes on loopback. Each executor is this program, run again.

use std::collections::HashSet;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::prelude::*;
use tempfile::TempDir;
use udaf::{Registry, Udaf};
use udaf_ballista::{ExecutorProcessConfig, SchedulerConfig, connect, run_executor, run_scheduler};

const SETTINGS: &str = "UDAF_TEST_EXECUTOR";
const PATIENCE: Duration = Duration::from_secs(120);

macro_rules! gated_sum {
    ($name:ident, $version:literal) => {
        /// A sum that signs its process in at `folder`, and waits there until the file `go` exists.
        #[derive(Udaf, Clone, Default)]
        #[udaf(version = $version)]
        struct $name(i64);

        #[udaf::aggregate(name = "gated_sum")]
        impl $name {
            #[reduce]
            fn add(&mut self, x: i64, #[param] folder: &str) -> std::io::Result<()> {
                std::fs::write(Path::new(folder).join(std::process::id().to_string()), "")?;
                while !Path::new(folder).join("go").exists() {
                    std::thread::sleep(Duration::from_millis(20));
                }
                self.0 += x;
                Ok(())
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                self.0 += other.0;
            }

            #[finish]
            fn total(&self) -> i64 {
                self.0
            }
        }
    };
}
gated_sum!(Current, 1);
gated_sum!(Newer, 2);

fn registry(release: &str) -> Registry {
    let registry = udaf_conformance::registry();
    match release {
        "current" => registry.with::<Current>().unwrap(),
        "newer" => registry.with::<Newer>().unwrap(),
        _ => registry,
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

async fn until(mut is_done: impl FnMut() -> bool) {
    let waiting = async {
        while !is_done() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap();
}

struct Cluster {
    context: SessionContext,
    executors: Vec<Child>,
    folder: TempDir,
}

impl Cluster {
    /// Starts an executor of each release, as a new run of `test`. In that run, it never returns.
    async fn start(test: &str, releases: &[&str]) -> Self {
        if let Ok(settings) = std::env::var(SETTINGS) {
            let (release, port) = settings.split_once(' ').unwrap();
            let config = ExecutorProcessConfig {
                scheduler_host: "127.0.0.1".into(),
                scheduler_port: port.parse().unwrap(),
                external_host: Some("127.0.0.1".into()),
                port: free_port(),
                vcores: 1,
                executor_heartbeat_interval_seconds: 1,
                ..Default::default()
            };
            let outcome = run_executor(&registry(release), config).await;
            panic!("the executor stopped: {outcome:?}");
        }
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let config = SchedulerConfig {
            bind_port: port,
            // On a busy machine, a live executor can miss so short a deadline.
            executor_timeout_seconds: if test.ends_with("may_die") {
                5
            } else {
                PATIENCE.as_secs()
            },
            expire_dead_executor_interval_seconds: 1,
            ..Default::default()
        };
        tokio::spawn(async move { run_scheduler(&registry("current"), config).await.unwrap() });
        until(|| TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        let executor = |release: &&str| {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args(["--exact", test]).env(SETTINGS, format!("{release} {port}"));
            command.env("TMPDIR", folder.path()).stdout(Stdio::null()).spawn().unwrap()
        };
        let executors = releases.iter().map(executor).collect();
        let context =
            connect(&registry("current"), &format!("df://127.0.0.1:{port}")).await.unwrap();
        Self { context, executors, folder }
    }

    /// A table with a file for each partition.
    async fn table(&self, name: &str, partitions: Vec<RecordBatch>) {
        let folder = self.folder.path().join(name);
        std::fs::create_dir(&folder).unwrap();
        for (index, rows) in partitions.into_iter().enumerate() {
            let rows = udaf::Frame::from_batches([rows]).unwrap();
            rows.write(folder.join(format!("{index}.arrow"))).unwrap();
        }
        self.context
            .register_arrow(name, folder.to_str().unwrap(), Default::default())
            .await
            .unwrap();
    }

    async fn run(&self, sql: &str) -> Result<Vec<RecordBatch>, String> {
        let query = async { self.context.sql(sql).await?.collect().await };
        tokio::time::timeout(PATIENCE, query).await.expect(sql).map_err(|error| error.to_string())
    }

    /// The sums of the even and of the odd numbers from 0 to 79, in eight files.
    async fn gated_query(&self) -> String {
        let part = |part: i64| {
            let numbers =
                datafusion::arrow::array::Int64Array::from_iter_values(part * 10..part * 10 + 10);
            RecordBatch::try_from_iter([("x", std::sync::Arc::new(numbers) as _)]).unwrap()
        };
        self.table("numbers", (0..8).map(part).collect()).await;
        self.run("SET datafusion.execution.target_partitions = 8").await.unwrap();
        let folder = self.folder.path().display();
        format!("SELECT gated_sum(x, '{folder}') FROM numbers GROUP BY x % 2 ORDER BY 1")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for executor in &mut self.executors {
            let _ = executor.kill().and_then(|()| executor.wait());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn conformance() {
    let cluster = Cluster::start("conformance", &["current"; 2]).await;
    for (index, case) in udaf_conformance::cases().iter().enumerate() {
        let table = format!("t{index}");
        cluster.table(&table, case.batches()).await;
        case.check("Ballista", cluster.run(&case.sql(&table)).await);
    }
    let words = cluster.run("SELECT words(name) FROM t4").await.unwrap();
    assert_eq!(words.iter().map(RecordBatch::num_rows).sum::<usize>(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn generated_cases_agree_with_a_plain_fold() {
    let cluster = Cluster::start("generated_cases_agree_with_a_plain_fold", &["current"; 2]).await;
    for seed in udaf_conformance::seeds(10) {
        let (case, table) =
            (udaf_conformance::generated(seed, &["pivot", "filtered windows"]), format!("t{seed}"));
        // A window over files without rows has been seen never to end, with a built-in function too.
        if case.needs_sql() && case.batches().iter().all(|own| own.num_rows() == 0) {
            continue;
        }
        cluster.table(&table, case.batches()).await;
        case.check("Ballista", cluster.run(&case.sql(&table)).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn both_executors_aggregate_and_one_may_die() {
    let mut cluster =
        Cluster::start("both_executors_aggregate_and_one_may_die", &["current"; 2]).await;
    let (sql, context) = (cluster.gated_query().await, cluster.context.clone());
    let query = tokio::spawn(async move { context.sql(&sql).await?.to_string().await });

    let ids: HashSet<_> =
        cluster.executors.iter().map(|executor| executor.id().to_string()).collect();
    until(|| ids.iter().all(|id| cluster.folder.path().join(id).exists())).await;
    cluster.executors[0].kill().unwrap();
    std::fs::write(cluster.folder.path().join("go"), "").unwrap();

    let table = tokio::time::timeout(PATIENCE, query).await.unwrap().unwrap().unwrap();
    assert!(table.replace(' ', "").contains("|1560|\n|1600|\n+"), "{table}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_executor_that_differs_fails_the_query() {
    let refusals = [
        ("older", "an executor lacks the function `gated_sum`"),
        ("newer", "an executor has another version of aggregate `gated_sum`"),
    ];
    for (release, reason) in refusals {
        let cluster = Cluster::start("an_executor_that_differs_fails_the_query", &[release]).await;
        let message = cluster.run(&cluster.gated_query().await).await.unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_window_would_lose_on_its_way_is_refused() {
    let cluster =
        Cluster::start("what_a_window_would_lose_on_its_way_is_refused", &["current"]).await;
    let column = |values: [i64; 4]| Arc::new(Int64Array::from(values.to_vec())) as ArrayRef;
    let rows = [("n", column([1, 2, 3, 4])), ("x", column([1, 2, 2, 7]))];
    cluster.table("t", vec![RecordBatch::try_from_iter(rows).unwrap()]).await;
    let query = |call: &str| format!("SELECT {call} OVER (ORDER BY n) FROM t ORDER BY n");
    let refused = [
        (query("sum(x) FILTER (WHERE x > 1)"), "drop the FILTER of `sum`"),
        (query("u_sum(x) FILTER (WHERE x > 1)"), "drop the FILTER of `u_sum`"),
        (
            format!("SELECT x FROM t WHERE x IN ({})", query("u_sum(x) FILTER (WHERE x > 1)")),
            "the FILTER",
        ),
        (query("lag(nullif(x, 2)) IGNORE NULLS"), "drop the IGNORE NULLS of `lag`"),
    ];
    for (sql, reason) in refused {
        let message = cluster.run(&sql).await.unwrap_err();
        assert!(message.contains(reason), "{sql}: {message}");
    }
    let advised = cluster.run(&query("u_sum(CASE WHEN x > 1 THEN x END)")).await.unwrap();
    let sums = advised.iter().flat_map(|rows| rows.column(0).as_primitive::<Int64Type>());
    assert_eq!(sums.collect::<Vec<Option<i64>>>(), [None, Some(2), Some(4), Some(11)]);
}
