"""State values pass between engines, and those that a release has stored still open."""

import datetime
import json
from decimal import Decimal

import apsw
import cases
import conformance as udaf
import polars
import pyarrow as pa
import pytest

FROZEN = json.loads((cases.ROOT / "tests/frozen/v2-engine-values.json").read_text())
# The rows that they were made of, and the type of each column.
ROWS = """(VALUES (1, 0.5, 1.25, 'a', '2026-01-01 00:00:01'), (3, 1.5, 2.5, 'b', '2026-01-01 00:00:02'),
    (5, 2.5, 3.75, 'c', '2026-01-01 00:00:10'), (7, 3.5, 5, 'b', '2026-01-01 00:00:11')
) AS v(n, x, d, s, t)"""  # noqa: E501
TYPES = {"n": "BIGINT", "x": "FLOAT8", "d": "DECIMAL(10, 2)", "s": "VARCHAR(9)", "t": "TIMESTAMP"}
RESULTS = {
    "u_count s": 4,
    "u_sum n": 16,
    "u_sum x": 8.0,
    "u_sum d": Decimal("12.5"),
    "u_avg n": 4.0,
    "u_avg d": 3.125,
    "u_max d": Decimal(5),
    "u_max s": "c",
    "u_max t": datetime.datetime(2026, 1, 1, 0, 0, 11),
    "u_max_by d n": Decimal(5),
    "u_median x": 2.0,
    "u_percentile n =0.25": 2.5,
    "u_count_distinct s": 3,
    "u_count_distinct d": 4,
    "u_approx_count_distinct d": 4,
    "u_exact_sum n": 16.0,
    "u_exact_sum d": 12.5,
    "u_counter_increase t n": 6.0,
    "u_counter_increase n d": 3.75,
    "u_session_count t =1": 2,
    "u_time_weighted_avg t x": 1.5,
    "trail s n": "abcb",
}
OF_ONE_TYPE = {"u_median", "u_percentile", "u_exact_sum", "trail"}


def parts(call):
    head, _, constant = call.partition(" =")
    name, *columns = head.split()
    return name, columns, [constant] * bool(constant)


def merge(call, state):
    name, columns, constants = parts(call)
    nulls = [f"CAST(NULL AS {TYPES[own]})" for own in columns if name not in OF_ONE_TYPE]
    return f"{name}_merge({', '.join([state, *nulls, *constants])})"


@pytest.fixture(params=["duck", "pg", "spark"])
def engine(request):
    """A function that gives the one row of a query, and one that spells bytes."""
    connection = request.getfixturevalue(request.param)
    if request.param == "spark":
        udaf.register(connection)

        def run(sql):
            sql = sql.replace("FLOAT8", "DOUBLE").replace("TIMESTAMP", "TIMESTAMP_NTZ")
            return list(connection.sql(sql).first())
    else:

        def run(sql):
            return list(connection.execute(sql).fetchone())

    form = "decode('{}', 'hex')" if request.param == "pg" else "unhex('{}')"
    return run, form.format


@pytest.mark.parametrize("maker", FROZEN)
def test_the_stored_values_of_each_engine_open(engine, maker, request):
    run, spell = engine
    states, is_spark = FROZEN[maker], request.node.callspec.params["engine"] == "spark"
    if is_spark and "ENUM" in maker:
        pytest.skip("Spark has no enums")
    calls = [merge(call, spell(state)) for call, state in states.items()]
    if is_spark and maker == "postgres":
        # A sketch has hashed its decimals at 18 places, and Spark plans by the typed NULL alone.
        calls = [own.replace("(10, 2)", "(38, 18)") if "approx" in own else own for own in calls]
    calls = ", ".join(calls)
    found = dict(zip(states, run(f"SELECT {calls}"), strict=True))
    assert found == {call: RESULTS[call] for call in states}


def test_stored_decimals_merge_with_new_ones(engine):
    run, spell = engine
    stored = [own["u_sum d"] for own in FROZEN.values() if "u_sum d" in own]
    states = [f"SELECT {spell(own)} AS s" for own in stored]
    states.append(f"SELECT u_sum_state(CAST(d AS {TYPES['d']})) FROM {ROWS}")
    total = run(f"SELECT {merge('u_sum d', 's')} FROM ({' UNION ALL '.join(states)}) AS t")
    assert total == [Decimal("12.5") * len(states)]


def test_decimal_states_pass_to_the_engines_of_python(engine):
    run, _ = engine
    [state] = run(f"SELECT u_sum_state(CAST(d AS {TYPES['d']})) FROM {ROWS}")
    states, kind = pa.table({"s": [bytes(state)] * 2}), pa.decimal128(10, 2)
    assert udaf.aggregate(states, udaf.u_sum_merge("s", kind))[0].to_pylist() == [25]
    assert polars.DataFrame(states).select(udaf.u_sum_merge(polars.col("s"), kind)).item() == 25
    lite = apsw.Connection(":memory:")
    udaf.register(lite)
    assert lite.execute("SELECT u_sum_merge(?)", [bytes(state)]).get == 12.5


def test_a_value_of_a_newer_build_is_not_called_damaged(duck):
    with pytest.raises(Exception, match="newer build") as failure:
        duck.sql("SELECT total_before_finish(total_after_state(1))").fetchall()
    assert "damaged" not in str(failure.value)
