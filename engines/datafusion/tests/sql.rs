//! Our aggregates in DataFusion, however it is set up.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, RecordBatch};
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::prelude::*;
use rand::prelude::*;
use udaf::{Frame, Registry, functions};
use udaf_conformance::{cases, generated, registry, seeds};
use udaf_datafusion::{aggregate_udf, register, register_replacing};

fn config(partitions: usize, batch_size: usize) -> SessionConfig {
    SessionConfig::new().with_target_partitions(partitions).with_batch_size(batch_size)
}

fn with_table(context: SessionContext, partitions: Vec<RecordBatch>) -> SessionContext {
    let schema = partitions[0].schema();
    let table = MemTable::try_new(schema, partitions.into_iter().map(|rows| vec![rows]).collect());
    context.register_table("t", Arc::new(table.unwrap())).unwrap();
    register(&context, &registry()).unwrap();
    context
}

/// The rows, and the plan with its metrics.
async fn run(
    context: &SessionContext,
    sql: &str,
) -> Result<(Vec<RecordBatch>, Arc<dyn ExecutionPlan>)> {
    let plan = context.sql(sql).await?.create_physical_plan().await?;
    Ok((collect(Arc::clone(&plan), context.task_ctx()).await?, plan))
}

/// The sum of a metric over the aggregations of a plan.
fn metric(plan: &Arc<dyn ExecutionPlan>, name: &str) -> usize {
    let own = plan.metrics().filter(|_| plan.name() == "AggregateExec").unwrap_or_default();
    let own = own.iter().map(|metric| metric.value()).filter(|value| value.name() == name);
    let below = plan.children().into_iter().map(|child| metric(child, name));
    own.map(|value| value.as_usize()).chain(below).sum()
}

/// The cells of each row, with `|` between them.
async fn lines(context: &SessionContext, sql: &str) -> Vec<String> {
    let batches = run(context, sql).await.unwrap_or_else(|error| panic!("{sql}: {error}")).0;
    let table = pretty_format_batches(&batches).unwrap().to_string();
    let rows = table.lines().skip(3).filter(|line| line.starts_with('|'));
    rows.map(|row| row.replace(' ', "").trim_matches('|').to_owned()).collect()
}

async fn refusal(context: &SessionContext, sql: &str) -> String {
    let plan = async { context.sql(sql).await?.create_physical_plan().await };
    plan.await.expect_err(sql).to_string()
}

/// Runs every case, and sums one metric over them.
async fn conform(setting: &str, context: impl Fn() -> SessionContext, name: &str) -> usize {
    let mut total = 0;
    for case in cases() {
        let outcome = run(&with_table(context(), case.batches()), &case.sql("t")).await;
        total += outcome.as_ref().map_or(0, |(_, plan)| metric(plan, name));
        case.check(setting, outcome.map(|(rows, _)| rows).map_err(|error| error.to_string()));
    }
    total
}

#[tokio::test]
async fn conformance_at_each_partition_count_and_batch_size() {
    for (partitions, rows) in [(1, 1), (1, 8192), (8, 1), (8, 8192)] {
        let context = || SessionContext::new_with_config(config(partitions, rows));
        conform(&format!("{partitions} partitions, batches of {rows}"), context, "").await;
    }
}

#[tokio::test]
async fn generated_cases_agree_with_a_plain_fold() {
    for seed in seeds(60) {
        let case = generated(seed, &["pivot"]);
        let config = config(1 + seed as usize % 3, if seed % 2 == 0 { 8192 } else { 100 });
        let context = with_table(SessionContext::new_with_config(config), case.batches());
        let outcome = run(&context, &case.sql("t")).await;
        case.check("DataFusion", outcome.map(|(rows, _)| rows).map_err(|error| error.to_string()));
    }
}

#[tokio::test]
async fn conformance_with_the_partial_stage_skipped() {
    let config = config(2, 1)
        .set_usize("datafusion.execution.skip_partial_aggregation_probe_rows_threshold", 1)
        .set_str("datafusion.execution.skip_partial_aggregation_probe_ratio_threshold", "0");
    let context = || SessionContext::new_with_config(config.clone());
    assert!(conform("skipping", context, "skipped_aggregation_rows").await > 0);
}

/// Each case runs for many copies of its table at once, so that the groups outgrow the memory.
#[tokio::test]
async fn conformance_with_spilling() {
    const COPIES: usize = 6000;
    for case in cases() {
        let sql = case.sql("copies");
        if sql.contains(" OVER ")
            || case.error.is_some()
            || case.batches().iter().all(|rows| rows.num_rows() == 0)
        {
            continue;
        }
        let memory =
            RuntimeEnvBuilder::new().with_memory_pool(Arc::new(FairSpillPool::new(200_000)));
        let context =
            SessionContext::new_with_config_rt(config(1, 64), memory.build_arc().unwrap());
        let context = with_table(context, case.batches());
        let copies = format!(
            "SELECT *, unnest(ids) AS copy FROM t, (SELECT array_agg(value) AS ids FROM \
             range({COPIES}))"
        );
        let copies = context.sql(&copies).await.unwrap().drop_columns(&["ids"]).unwrap();
        let copies = SessionContext::new()
            .execute_logical_plan(copies.into_unoptimized_plan())
            .await
            .unwrap();
        context.register_table("copies", copies.cache().await.unwrap().into_view()).unwrap();

        let sql = if case.by.is_empty() { sql + " GROUP BY copy" } else { sql + ", copy" };
        let (batches, plan) =
            run(&context, &sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
        assert!(metric(&plan, "spill_count") > 0, "{sql} did not spill");
        case.check_copies("spilling", COPIES, Ok(batches));
    }
}

fn random_table(random: &mut StdRng, partitions: usize) -> SessionContext {
    let mut rows = |first: i64| {
        let mut column = |most: i64| -> Arc<dyn datafusion::arrow::array::Array> {
            let values =
                (0..40).map(|_| random.random_bool(0.85).then(|| random.random_range(0..most)));
            Arc::new(values.collect::<Int64Array>())
        };
        let ids = Arc::new(Int64Array::from_iter_values(first..first + 40)) as _;
        let columns = [("i", ids), ("a", column(3)), ("b", column(4)), ("x", column(12))];
        RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true)))
            .unwrap()
    };
    with_table(
        SessionContext::new_with_config(config(partitions, 7)),
        [0, 40, 80].map(&mut rows).into(),
    )
}

#[tokio::test]
async fn random_queries_agree_with_the_built_ins() {
    let mut random = StdRng::seed_from_u64(6);
    let frames = [
        "",
        "ORDER BY i",
        "ORDER BY i ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING",
        "ORDER BY i ROWS BETWEEN 4 PRECEDING AND 2 PRECEDING",
        "ORDER BY i ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING",
        "ORDER BY x RANGE BETWEEN 2 PRECEDING AND 1 PRECEDING",
        "ORDER BY b DESC GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING",
    ];
    for round in 0..120 {
        let context = random_table(&mut random, 1 + round % 4);
        let mut pick = |options: &[&'static str]| *options.choose(&mut random).unwrap();
        let function = pick(&["sum", "count", "min", "max", "avg"]);
        let filter = pick(&["", " FILTER (WHERE b > 1)"]);
        let (call, rest) = if round % 2 == 0 {
            let keys = pick(&["()", "a", "a, b", "ROLLUP (a, b)", "GROUPING SETS ((a), (b))"]);
            let keys = if keys == "()" { String::new() } else { format!("GROUP BY {keys}") };
            (format!("({}x){filter}", pick(&["", "DISTINCT "])), keys)
        } else {
            (
                format!("(x){filter} OVER ({} {})", pick(&["", "PARTITION BY a"]), pick(&frames)),
                String::new(),
            )
        };
        let sql =
            format!("SELECT u_{function}{call} AS ours, {function}{call} AS theirs FROM t {rest}");
        let rows =
            lines(&context, &format!("SELECT ours IS NOT DISTINCT FROM theirs FROM ({sql})")).await;
        assert!(!rows.is_empty() && rows.iter().all(|row| row == "true"), "{sql}");
    }
}

fn numbers() -> SessionContext {
    let values = Arc::new(Int64Array::from(vec![1, 2, 2, 7])) as _;
    with_table(SessionContext::new(), vec![RecordBatch::try_from_iter([("x", values)]).unwrap()])
}

#[tokio::test]
async fn no_rows_give_finish_of_zero_in_frames_and_subqueries() {
    let context = numbers();
    let frames = "SELECT u_top_k(x, 1 + 1) OVER w, u_count() OVER w FROM t
                  WINDOW w AS (ORDER BY x ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING) ORDER BY x, 2";
    assert_eq!(lines(&context, frames).await, ["[]|0", "[1]|1", "[2,1]|2", "[2,2]|3"]);
    let subquery = "SELECT (SELECT u_count(x) FROM t WHERE t.x = o.x + 1) FROM t o ORDER BY o.x";
    assert_eq!(lines(&context, subquery).await, ["2", "0", "0", "0"]);
    assert_eq!(lines(&context, "SELECT u_count() OVER () FROM range(100)").await, ["100"; 100]);
}

#[tokio::test]
async fn sorted_input_is_emitted_as_its_groups_end() {
    let context = with_table(SessionContext::new_with_config(config(1, 4)), cases()[0].batches());
    let sql = "SELECT u_sum(value) FROM (SELECT value, value / 3 AS k FROM range(12) ORDER BY k \
               LIMIT 12) GROUP BY k";
    assert_eq!(lines(&context, sql).await, ["3", "12", "21", "30"]);
}

#[tokio::test]
async fn what_cannot_be_right_is_refused_at_planning() {
    let context = numbers();
    let refused = [
        ("u_first(x)", "needs an ORDER BY"),
        ("u_first(x) OVER ()", "needs an ORDER BY"),
        ("u_top_k(x, x)", "must be a constant"),
        ("u_top_k(x, 0)", "k must be at least 1"),
        ("null_count(1.5)", "takes long"),
        ("u_top_k(x, true)", "the constant `k` takes"),
    ];
    for (call, reason) in refused {
        let message = refusal(&context, &format!("SELECT {call} FROM t")).await;
        assert!(message.contains(reason), "{call}: {message}");
    }
}

#[tokio::test]
async fn ignore_nulls_is_refused_for_an_aggregate_that_sees_them() {
    let context = numbers();
    let query = |call: &str| format!("SELECT {call} OVER () FROM t LIMIT 1");
    assert_eq!(lines(&context, &query("null_count(nullif(x, 2)) RESPECT NULLS")).await, ["2"]);
    assert_eq!(lines(&context, &query("u_sum(nullif(x, 2)) IGNORE NULLS")).await, ["8"]);
    let error = run(&context, &query("null_count(nullif(x, 2)) IGNORE NULLS")).await.unwrap_err();
    assert!(error.to_string().contains("`null_count` sees nulls; use FILTER"), "{error}");
}

#[tokio::test]
async fn a_built_in_is_replaced_only_on_request_and_is_not_optimised_as_one() {
    let context = numbers();
    let counting = Registry::new().with_aggregate(functions::count().renamed("sum")).unwrap();
    assert!(register(&context, &counting).unwrap_err().to_string().contains("`sum`"));
    assert_eq!(lines(&context, "SELECT sum(x) FROM t").await, ["12"]);
    register_replacing(&context, &counting).unwrap();
    assert_eq!(lines(&context, "SELECT sum(x), count(DISTINCT x) FROM t").await, ["4|3"]);
}

#[tokio::test]
async fn the_data_frame_api_needs_no_registration() -> Result<()> {
    let calls = vec![
        aggregate_udf(functions::count()).call(vec![]),
        aggregate_udf(functions::top_k()).call(vec![col("x"), lit(1)]),
    ];
    let table = dataframe!("x" => [1, 5, 2])?.aggregate(vec![], calls)?.to_string().await?;
    assert!(table.replace(' ', "").contains("|3|[5]|"), "{table}");
    Ok(())
}

#[tokio::test]
async fn doc_comments_and_scalar_functions_arrive() {
    let context = with_table(
        SessionContext::new_with_config(SessionConfig::new().with_information_schema(true)),
        cases()[0].batches(),
    );
    let function = datafusion::execution::FunctionRegistry::udaf(&context, "null_count").unwrap();
    assert_eq!(function.documentation().unwrap().description, "The number of nulls.");
    assert_eq!(lines(&context, "SELECT words('a b'), words(NULL), 1").await, ["[a,b]||1"]);
    let shown = "SELECT DISTINCT description FROM information_schema.routines \
                 WHERE routine_name = 'null_count'";
    assert_eq!(lines(&context, shown).await, ["Thenumberofnulls."]);
}

#[tokio::test]
async fn state_values_travel_through_parquet_in_both_directions()
-> Result<(), Box<dyn std::error::Error>> {
    let (folder, context, registry) = (tempfile::tempdir()?, numbers(), registry());
    let path = folder.path().join("states.parquet").display().to_string();
    run(
        &context,
        &format!("COPY (SELECT u_percentile_state(x, 0.75) AS s FROM t GROUP BY x) TO '{path}'"),
    )
    .await?;
    let merge = registry.aggregate("u_percentile_merge")?.of(["s"]).constant(0.75);
    assert_eq!(Frame::read(&path)?.agg([merge]).collect()?.records()?[0].get::<f64>(0)?, 3.25);

    let rows = Frame::from_batches(context.table("t").await?.collect().await?)?;
    let path = path.replace("states", "ours");
    rows.group_by(["x"])
        .agg([registry.aggregate("u_sum_state")?.of(["x"]).name("s")])
        .write(&path)?;
    context.register_parquet("states", &path, ParquetReadOptions::new()).await?;
    assert_eq!(lines(&context, "SELECT u_sum_merge(s, NULL::BIGINT) FROM states").await, ["12"]);
    let error = run(&context, "SELECT u_median_merge(s) FROM states").await.unwrap_err();
    assert!(error.to_string().contains("made by `sum`"), "{error}");
    Ok(())
}

#[tokio::test]
async fn a_buffer_whose_drop_or_clone_panics_harms_no_later_query() {
    let context = numbers();
    register(&context, &udaf_conformance::brittle()).unwrap();
    let grouped = "SELECT brittle(x, 'drop') FROM t GROUP BY x ORDER BY 1";
    assert_eq!(lines(&context, grouped).await, ["1", "1", "2"]);
    let failing = [
        ("brittle(x, 'drop, merge') FROM t GROUP BY x", "failed in merge"),
        ("brittle(x, 'drop, measure') FROM t GROUP BY x", "failed in measuring"),
        ("brittle(x, 'drop, clone') OVER (ORDER BY x ROWS 1 PRECEDING) FROM t", "`clone`"),
    ];
    for (rest, reason) in failing {
        let rest = rest.replace("FROM t", "FROM (SELECT x FROM t UNION ALL SELECT x FROM t)");
        let error = run(&context, &format!("SELECT {rest}")).await.unwrap_err();
        assert!(error.to_string().contains(reason), "{rest}: {error}");
    }
    assert_eq!(lines(&context, "SELECT u_sum(x) FROM t").await, ["12"]);
}
