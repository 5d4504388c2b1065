"""The functions in the shapes that Spark's planner rewrites, and in its later sessions."""

import os
import re
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor

import cases
import conformance as udaf
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import Observation
from pyspark.sql import functions as F


@pytest.fixture
def session(spark):
    udaf.register(spark)
    return spark


def rows(session, sql):
    return sorted(map(list, session.sql(sql).collect()), key=repr)


@pytest.mark.parametrize("value", ["id", "NULL"])
def test_a_nested_key_has_the_bytes_of_sparks_own(session, value):
    wide = f"CAST(if(id = 1, {value}, id) AS decimal(38, 2))"
    key = f"named_struct('d', {wide}, 'all', array(named_struct('d', {wide})))"
    session.range(3).selectExpr("id", f"{key} AS k").createOrReplaceTempView("t")
    sums = "SELECT k, u_sum(id) AS total, u_max(k) AS same FROM t GROUP BY k"
    for column in ["k", "same"]:
        joined = f"SELECT /*+ SHUFFLE_HASH(s) */ total FROM t JOIN ({sums}) s ON t.k = s.{column}"
        assert rows(session, joined) == [[0], [1], [2]]


def test_a_cell_of_a_pivot_sees_only_its_own_rows(session):
    table = "(VALUES ('x', 'p', 1), ('x', 'p', NULL), ('y', 'q', 2) AS t(c, s, n))"
    calls = "u_count() AS a, max(s) AS b, null_count(n) AS d"
    assert rows(session, f"SELECT * FROM {table} PIVOT ({calls} FOR c IN ('x', 'y'))") == [
        [2, "p", 1, 1, "q", 0]
    ]


@cases.needs_spark_4
def test_a_descending_order_is_not_ignored(session):
    call = "u_percentile_disc(id, 0.25) WITHIN GROUP (ORDER BY id DESC)"
    with pytest.raises(AnalysisException, match="WITHIN GROUP"):
        session.sql(f"SELECT {call} FROM range(1, 101)").collect()


def test_a_bucket_is_cut_in_the_zone_of_the_session(session):
    session = session.newSession()
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    udaf.register(session)
    day = "string(u_time_bucket(TIMESTAMP '2026-01-03 01:00', 'day'))"
    assert rows(session, f"SELECT {day}") == [["2026-01-03 00:00:00"]]


def test_a_call_is_the_same_in_any_letter_case(session):
    sql = "SELECT same_value(ID), count(*) FROM range(2) GROUP BY same_value(id)"
    assert rows(session, sql) == [[0, 1], [1, 1]]


def test_a_volatile_result_leaves_filters_on_keys_to_the_scan(session, tmp_path):
    session.range(6).selectExpr("id", "id % 2 AS k").write.parquet(str(tmp_path), "append", "k")
    medians = session.read.parquet(str(tmp_path)).groupBy("k")
    medians = medians.agg(F.expr("u_approx_percentile(id, 0.5)")).where("k = 1")
    assert [list(row) for row in medians.collect()] == [[1, 3.0]]
    plan = medians._jdf.queryExecution().executedPlan().toString()
    assert "PartitionFilters: [isnotnull(k" in plan, plan


@pytest.mark.skipif(not cases.has_spark((4, 0)), reason="Spark 3 refuses that of its own `sum` too")
def test_observe_takes_a_random_argument(session):
    observation = Observation()
    session.range(100).observe(observation, F.expr("u_sum(rand())").alias("total")).collect()
    assert 0 < observation.get["total"] < 100


def test_a_running_frame_does_not_sort_all_its_rows_again(session):
    rows(session, "SELECT folded_rows()")
    frames = "SELECT id, latest(id) OVER (ORDER BY id) AS last FROM range(2000)"
    assert rows(session, f"SELECT bool_and(last = id) FROM ({frames})") == [[True]]
    assert rows(session, "SELECT folded_rows()")[0][0] < 2000 * 200


def test_groups_stay_within_the_overhead_of_the_container(session):
    groups = session.range(0, 8000, 1, 1).groupBy("id")
    lengths = groups.agg(F.expr("length(u_max(repeat('x', 25000) || id)) AS n")).agg(F.min("n"))
    rows(session, "SELECT peak_bytes()")
    assert lengths.first()[0] == 25001
    assert rows(session, "SELECT peak_bytes()")[0][0] < (384 << 20) / 3


def test_a_cancelled_task_stops(session):
    """Its one group never outgrows its memory, so nothing else would end it."""
    tracker = session.sparkContext._jsc.sc().statusTracker()

    def until(is_running):
        for _ in range(600):
            if any(own.numRunningTasks() for own in tracker.getExecutorInfos()) == is_running:
                return True
            time.sleep(0.1)
        return False

    with ThreadPoolExecutor() as threads:
        assert until(is_running=False)
        query = threads.submit(rows, session, f"SELECT u_max(id) FROM range({10**15})")
        assert until(is_running=True)
        session.sparkContext.cancelAllJobs()
        assert "cancel" in str(query.exception())
    assert until(is_running=False)


def test_the_checkpoint_of_a_release_goes_on(session, tmp_path):
    with tarfile.open(cases.ROOT / "tests/frozen/v2-spark-checkpoint.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    calls = [
        *("total_before(id)", "u_median(id)", "u_sum(d)", "u_max(d)", "u_collect_set(s)"),
        *("u_exact_sum(id)", "u_counter_increase(id, id % 7)", "u_counter_increase(id, d)"),
        *("u_session_count(t, 2)", "u_window_funnel(t, id < 9, id > 50, 99)", "trail(s, id)"),
        "u_count()",
    ]

    def grouped(frame):
        columns = "id % 3 AS k", "CAST(id % 9 / 4 AS DECIMAL(10, 2)) AS d", "string(id % 5) AS s"
        frame = frame.selectExpr("id", *columns, "timestamp_seconds(id) AS t")
        return frame.groupBy("k").agg(*map(F.expr, calls))

    # It has seen the numbers below 40, in a file that it looks for again.
    session.range(0, 40, 1, 1).write.parquet(str(tmp_path / "later"))
    [first], log = tmp_path.glob("later/*.parquet"), tmp_path / "checkpoint/sources/0/0"
    log.write_text(re.sub(r'file:[^"]*', first.as_uri(), log.read_text()))
    log.with_name(".0.crc").unlink()
    session.range(40, 70).write.parquet(str(tmp_path / "later"), "append")
    results = []
    writer = grouped(session.readStream.schema("id long").parquet(str(tmp_path / "later")))
    writer = writer.writeStream.foreachBatch(lambda batch, _: results.extend(batch.collect()))
    writer = writer.outputMode("complete").option("checkpointLocation", f"{tmp_path}/checkpoint")
    writer.trigger(availableNow=True).start().awaitTermination()
    assert sorted(results) == sorted(grouped(session.range(70)).collect())
    assert sorted(row[1] for row in results) == sorted(sum(range(k, 70, 3)) for k in range(3))


def output_of(program, folder):
    """It has a JVM of its own."""
    environment = {key: own for key, own in os.environ.items() if "PYSPARK_GATEWAY" not in key}
    outcome = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stderr[-3000:]
    return outcome.stdout.split()


def test_a_second_session_on_a_cluster_gets_the_jar(java, tmp_path):
    program = """
import conformance
from pyspark.sql import SparkSession
for _ in range(2):
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master("local-cluster[1,1,1024]").config(map=settings).getOrCreate()
    conformance.register(spark)
    print(spark.sql("SELECT u_sum(id) FROM range(5)").first()[0])
    spark.stop()
"""  # noqa: E501
    assert output_of(program, tmp_path)[-2:] == ["10", "10"]


def test_a_function_of_the_extension_stands_in_a_permanent_view(session, tmp_path):
    """Also, a call that was made before any session is a whole Column."""
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.jars": str(cases.interface("jar").jar_for(session)),
        "spark.sql.extensions": "conformance.Extensions",
    }
    program = f"""
from pyspark.sql import SparkSession
import conformance
early = conformance.u_sum("id")
spark = SparkSession.builder.master("local[1]").config(map={settings}).getOrCreate()
spark.sql("CREATE VIEW middle AS SELECT u_median(id) a, same_value(7) b FROM range(5)")
print(*spark.newSession().table("middle").first(), *spark.range(5).agg(early + 1).first())
"""
    assert output_of(program, tmp_path)[-3:] == ["2.0", "7", "11"]
