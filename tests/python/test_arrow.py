import ast
import signal
import threading

import cases
import conformance as udaf
import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

SALES = {"shop": ["a", "b", "a"], "x": [1, 2, 4]}


@pytest.mark.parametrize("threads", [1, 4])
@cases.each([case for case in cases.CASES if not cases.needs_sql(case)])
def test_conformance(case, threads):
    rows = pa.concat_tables(cases.partitions(case))
    cases.check(case, lambda: cases.aggregate(case, rows, threads=threads))


@pytest.mark.parametrize(
    "make",
    [pa.table, polars.DataFrame, pandas.DataFrame, lambda rows: duckdb.from_arrow(pa.table(rows))],
)
def test_any_arrow_stream(make):
    totals = udaf.aggregate(make(SALES), udaf.u_sum("x").alias("total"), by="shop")
    assert totals.sort_by("shop").to_pydict() == {"shop": ["a", "b"], "total": [5, 2]}


def test_constants_by_position_or_keyword():
    calls = udaf.u_top_k("x", 1), udaf.u_top_k("x", k=2), udaf.u_listagg("shop", separator="+")
    assert cases.rows_of(udaf.aggregate(pa.table(SALES), *calls)) == [[[4], [4, 2], "a+b+a"]]
    with pytest.raises(TypeError, match="constant k"):
        udaf.u_top_k("x", n=2)


def test_mistakes_are_named():
    with pytest.raises(udaf.Error, match="did you mean `shop`"):
        udaf.aggregate(pa.table(SALES), by="shops")
    with pytest.raises(TypeError, match="found a dict"):
        udaf.aggregate(SALES, udaf.u_count())


def test_an_error_of_the_stream_fails_the_query():
    def batches():
        yield pa.record_batch(SALES)
        raise OSError("the disk is gone")

    reader = pa.RecordBatchReader.from_batches(pa.table(SALES).schema, batches())
    with pytest.raises(udaf.Error, match="the disk is gone"):
        udaf.aggregate(reader, udaf.u_count())


def test_the_gil_is_released_and_ctrl_c_stops_a_long_query(request):
    # A job that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    batch, started = pa.record_batch({"x": range(10_000)}), threading.Event()
    batches = (started.set() or batch for _ in range(200_000))
    interrupter = threading.Thread(
        target=lambda: started.wait() and signal.raise_signal(signal.SIGINT)
    )
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        udaf.aggregate(pa.RecordBatchReader.from_batches(batch.schema, batches), udaf.u_sum("x"))
    interrupter.join()
    assert next(batches, None) is not None


def test_doc_comments_reach_help_and_the_stubs():
    assert udaf.null_count.__doc__.startswith("The number of nulls.")
    nodes = reversed(ast.parse(udaf.type_stubs()).body)
    stubs = {node.name: node for node in nodes if hasattr(node, "name")}
    assert set(stubs) == set(udaf.__all__)
    assert ast.get_docstring(stubs["null_count"]).startswith("The number of nulls.")
