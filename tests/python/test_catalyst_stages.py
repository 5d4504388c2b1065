"""The fast path's operators, beside Spark's own aggregates and windows."""

import cases
import conformance as udaf
import pytest
from pyspark.sql import functions as F

COLUMNS = [
    "id",
    "id % 7 AS k",
    "id * 13 % 1500 AS many",
    "nullif(id * 31 % 97, 3) AS x",
    "if(id % 17 = 0, NULL, 'name ' || id % 5) AS s",
    "CAST(id % 41 / 4 AS DECIMAL(30, 2)) AS d",
    "date_add(DATE '2026-01-01', int(id % 400)) AS day",
    "if(id % 29 = 0, NULL, timestamp_seconds(id DIV 3 * 20000)) AS seen",
]
BUILT_INS = {
    "numbers": "count(*), sum(d), avg(d), min(day), count_if(x > 9), bit_xor(id)",
    "filtered": "sum(x) FILTER (WHERE s > 'name 2'), sum(x) FILTER (WHERE k = 1)",
    "strings": "max(s), max_by(s, id), min(array(x, id))",
    "a sketch of numbers": "approx_count_distinct(x), max(x)",
    "objects": "sort_array(collect_list(x)), percentile(x, 0.5) FILTER (WHERE k > 1), max(s)",
    "distinct": "count(DISTINCT s), sum(x)",
    "two distinct": "count(DISTINCT s), sum(DISTINCT x), max(s)",
}


@pytest.fixture(scope="module")
def session(spark, tmp_path_factory):
    udaf.register(spark)
    path = str(tmp_path_factory.mktemp("stages") / "rows")
    spark.range(0, 9000, 1, 3).selectExpr(*COLUMNS).write.parquet(path)
    spark.read.parquet(path).createOrReplaceTempView("stored")
    return spark


def rows(frame):
    return sorted(map(list, frame.collect()), key=repr)


def compare(session, query):
    """`{}` is where ours have a prefix."""
    ours, theirs = (session.sql(query.replace("{}", prefix)) for prefix in ("u_", ""))
    assert rows(ours) == rows(theirs)
    assert cases.is_fast(ours)
    return ours


@pytest.mark.parametrize("others", BUILT_INS.values(), ids=BUILT_INS)
@pytest.mark.parametrize("rest", ["", "WHERE x > 5 GROUP BY many", "WHERE x < 0", "GROUP BY s, k"])
def test_built_ins_keep_their_results(session, others, rest):
    compare(session, f"SELECT {{}}max(s), {others}, {{}}sum(x) + count(x) FROM stored {rest}")


@pytest.mark.parametrize(
    "others", [BUILT_INS["numbers"], BUILT_INS["objects"], "count(DISTINCT s)"]
)
def test_groups_that_outgrow_their_memory_leave_early_and_spill(session, others):
    limited = f"udaf_conformance_clauses(u_median(x), false, 40000, true), u_min(s), {others}"
    query = "SELECT many, {} FROM stored GROUP BY many"
    ours = session.sql(query.format(limited))
    assert rows(ours) == rows(session.sql(query.format(f"median(x), min(s), {others}")))
    assert cases.metric(ours, "numEarlyEmits") > 0
    assert cases.metric(ours, "numSpills") > 0


def test_a_bucket_that_is_too_large_spills_again_and_rows_keep_their_order(session):
    table = "range(0, 6000, 1, 1) GROUP BY id % 300"
    ours = "udaf_conformance_clauses(u_max(repeat('x', 500) || id), false, 2000, true)"
    lists = session.sql(f"SELECT min(id), length({ours}), collect_list(id) FROM {table}")
    assert sorted(rows(lists)) == [
        [k, 500 + len(max(map(str, range(k, 6000, 300)))), list(range(k, 6000, 300))]
        for k in range(300)
    ]
    assert cases.metric(lists, "numSpills") > 1


def test_a_dictionary_may_have_many_entries_in_a_batch_or_none(session, tmp_path):
    text = "if(id BETWEEN 9000 AND 19000, NULL, string(id * id % 20011)) AS s"
    session.range(0, 60_000, 1, 1).selectExpr("id", text).write.parquet(str(tmp_path / "t"))
    session.read.parquet(str(tmp_path / "t")).createOrReplaceTempView("coded")
    compare(session, "SELECT s, {}max(id), {}count(s) FROM coded GROUP BY s")
    distinct = session.sql("SELECT u_count_distinct(s), u_max(s) FROM coded")
    assert rows(distinct) == rows(session.sql("SELECT count(DISTINCT s), max(s) FROM coded"))


def test_built_ins_see_the_nulls_inside_a_stored_struct(session, tmp_path):
    nested = session.range(9).selectExpr("id", "named_struct('x', nullif(id % 3, 1)) AS s")
    nested.write.parquet(str(tmp_path / "t"))
    session.read.parquet(str(tmp_path / "t")).createOrReplaceTempView("nested")
    compare(
        session, "SELECT {}sum(id), sort_array(collect_list(s.x)), percentile(s.x, 0.5) FROM nested"
    )


def test_text_that_a_filter_leaves_out_need_not_be_valid(session):
    table = (
        "(SELECT id > 0 AS ok, if(id > 0, 'a', string(X'FF')) AS s FROM range(2) DISTRIBUTE BY id)"
    )
    compare(session, f"SELECT {{}}max(s) FILTER (WHERE ok) FROM {table}")


def test_the_end_of_a_large_partition_settles_all_its_frames(session):
    frame = "PARTITION BY id < 20000 ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"
    counts = session.sql(f"SELECT id, u_count(id) OVER ({frame}) FROM range(50000)")
    expected = [(own, (20000 if own < 20000 else 50000) - own) for own in range(50000)]
    assert sorted(counts.collect()) == expected


@pytest.mark.parametrize("is_ansi", [True, False])
def test_a_built_in_overflows_as_the_session_says(session, is_ansi):
    session = session.newSession()
    session.conf.set("spark.sql.ansi.enabled", is_ansi)
    udaf.register(session)
    sums = session.sql(f"SELECT u_max(id), sum(id + {2**62}) FROM range(0, 2, 1, 1)")
    assert cases.is_fast(sums)
    if is_ansi:
        with pytest.raises(Exception, match="ARITHMETIC_OVERFLOW"):
            sums.collect()
    else:
        assert rows(sums) == [[1, 1 - 2**63]]


def test_the_first_stage_of_a_stream_is_fast(session, tmp_path):
    session.table("stored").write.parquet(str(tmp_path / "in"))
    stream = session.readStream.schema(session.table("stored").schema)
    stream = stream.option("maxFilesPerTrigger", 1).parquet(str(tmp_path / "in"))
    query = stream.groupBy("k").agg(udaf.u_median("x"), F.count("*"), F.max("s")).writeStream
    query = query.format("memory").queryName("medians").outputMode("complete")
    query = query.option("checkpointLocation", str(tmp_path / "checkpoint"))
    running = query.trigger(availableNow=True).start()
    running.awaitTermination()
    assert "NativePartialAggregate" in running._jsq.explainInternal(False)
    expected = session.sql("SELECT k, median(x), count(*), max(s) FROM stored GROUP BY k")
    assert rows(session.table("medians")) == rows(expected)


@pytest.mark.parametrize(
    "window",
    [
        "",
        "PARTITION BY many",
        "PARTITION BY s ORDER BY day",
        "ORDER BY id ROWS UNBOUNDED PRECEDING",
        "PARTITION BY many ORDER BY id ROWS 2 PRECEDING",
        "ORDER BY id ROWS BETWEEN 40 PRECEDING AND 3 FOLLOWING",
        "PARTITION BY many ORDER BY id ROWS BETWEEN 4 PRECEDING AND 2 PRECEDING",
        "PARTITION BY many ORDER BY id DESC ROWS BETWEEN 2 FOLLOWING AND 3 FOLLOWING",
        "PARTITION BY day ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
        "PARTITION BY day ORDER BY x RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
        "PARTITION BY day ORDER BY x DESC RANGE BETWEEN 9 PRECEDING AND 20 FOLLOWING",
        "PARTITION BY day ORDER BY x NULLS LAST RANGE BETWEEN 30 PRECEDING AND 1 PRECEDING",
        "PARTITION BY day ORDER BY d RANGE BETWEEN 0.25 FOLLOWING AND 1.5 FOLLOWING",
        "PARTITION BY k, s ORDER BY day RANGE 7 PRECEDING",
        "PARTITION BY k ORDER BY seen RANGE INTERVAL 3 DAYS PRECEDING",
        "PARTITION BY k ORDER BY seen DESC RANGE INTERVAL 1 MONTH PRECEDING",
        "PARTITION BY day ORDER BY k, s RANGE BETWEEN CURRENT ROW AND CURRENT ROW",
    ],
)
def test_each_frame_agrees_with_sparks_own(session, window):
    calls = ["{}sum(x)", "count(*)", "{}max(s)", "{}min(x)", "{}count(1)", "{}sum(d)"]
    listed = ", ".join(f"{call} OVER w" for call in calls)
    query = (
        f"SELECT id, {listed}, {{}}max(id) OVER (ORDER BY id) FROM stored WINDOW w AS ({window})"
    )
    compare(session, query)


def test_a_partition_waits_on_disk_if_it_is_larger_than_memory(session):
    table = "(SELECT id, repeat('x', 100000) || id AS wide FROM range(0, 1000, 1, 1))"
    frames = f"SELECT id, wide, u_sum(id) OVER () AS total FROM {table}"
    right = "total = 499500 AND wide = repeat('x', 100000) || id"
    assert rows(session.sql(f"SELECT count_if({right}) FROM ({frames})")) == [[1000]]


def test_a_sliding_frame_is_not_folded_again(session):
    def reduced():
        return session.sql("SELECT folded_rows()").first()[0]

    frames = "SELECT counted(id) OVER (ORDER BY id ROWS 999 PRECEDING) AS n FROM range(3000)"
    reduced()
    assert rows(session.sql(f"SELECT sum(n) FROM ({frames})")) == [[500500 + 2000 * 1000]]
    assert reduced() < 3 * 3000
