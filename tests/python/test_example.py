"""The crate that users copy, built as the manual says, and the stored state that pyarrow opens."""

import json
import os

import cases
import duckdb
import my_aggregates
import pyarrow as pa


def test_the_wheel():
    calls = my_aggregates.average("x"), my_aggregates.share_above("x", limit=1)
    assert cases.rows_of(my_aggregates.aggregate(pa.table({"x": [1, 2]}), *calls)) == [[1.5, 0.5]]


def test_the_stubs_are_current():
    assert (
        cases.ROOT / "engines/example/my_aggregates.pyi"
    ).read_text() == my_aggregates.type_stubs()


def test_the_extension():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        connection.load_extension(os.environ["EXAMPLE_EXTENSION"])
        sql = "SELECT average(x), share_above(x, 1) FROM (VALUES (1), (2)) t(x)"
        assert connection.sql(sql).fetchall() == [(1.5, 0.5)]


def test_pyarrow_opens_a_state_file():
    table = pa.ipc.open_file(cases.ROOT / "tests/frozen/v1.state").read_all()
    assert json.loads(table.schema.metadata[b"udaf.state"])["format"] == 1
    assert table["sum n"].to_pylist() == [{"sum": 16, "count": 4}]
