"""Each of DuckDB's types gives the built-in's answer or a refusal, and never another value."""

import duckdb
import pytest

ENUM = "ENUM('low', 'mid', 'high')"
BIG = 2**53
# In each, a cast to a double, to text or to another unit would change the answer.
ANSWERED = {
    "TINYINT": [-128, 9, 10],
    "UINTEGER": [2**32 - 1, 9, 10],
    "FLOAT": [0.1, 9, 10],
    "UBIGINT": [BIG + 1, BIG + 2, BIG + 3, 2**64 - 1],
    "HUGEINT": [-(2**127) + 1, BIG + 1, BIG + 2, 2**127 - 1],
    "UHUGEINT": [BIG + 1, BIG + 2, 2**126 + 1],
    "BIGNUM": [-(2**100) - 1, 0, BIG + 1, BIG + 2, 2**100 + 1],
    ENUM: ["mid", "high", "low"],
    "DECIMAL(4, 1)": [-999.9, 9, 10],
    "DECIMAL(38, 0)": [10**38 - 1, 10**38 - 2, -5],
    "DECIMAL(38, 2)": [10**20, f"{10**20}.01", f"-{10**35}.01"],
    "DECIMAL(38, 30)": ["1e-30", "2e-30", "1.000000000000000000000000000001"],
    "DECIMAL(38, 38)": [f"0.{1:038}", f"0.{2:038}"],
    "TIMESTAMP_S": ["2300-01-01", "1500-01-01 00:00:01"],
    "TIMESTAMP_MS": ["2300-01-01 00:00:00.001", "1500-01-01"],
    "TIMESTAMP_NS": ["2026-01-01 00:00:00.000000001", "2026-01-01 00:00:00.000000002"],
    "JSON": ["[1]", "[2]"],
    "INTERVAL": ["9 hours", "100 hours", "-3 hours"],
    "TIME": ["9:05", "10:30"],
}
REFUSED = {
    "TIMETZ": ["9:05:00+02", "10:30:00+05"],
    "UUID": ["00000000-0000-0000-0000-000000000001"],
    "BIT": ["101"],
    "VARIANT": ["1.5"],
    "UNION(a VARCHAR)": ["x"],
    "DATE": ["infinity", "2026-01-01"],
    "TIMESTAMP": ["-infinity", "2026-01-01"],
    "INTEGER[]": ["[9]", "[10]"],
    "INTEGER[1]": ["[9]"],
    "INTERVAL[]": ["[9 days]"],
    "STRUCT(a INTEGER)": ["{a: 9}"],
    "MAP(INTEGER, TIME)": ["{1=9:05}"],
}


def fill(duck, kind, values):
    rows = ", ".join(f"({n}, '{value}'::{kind})" for n, value in enumerate([*values, values[0]]))
    duck.execute(f"CREATE TABLE t (n INTEGER, x {kind}); INSERT INTO t VALUES {rows}, (-1, NULL)")


def one(duck, calls, rest="FROM t"):
    return duck.sql(f"SELECT {calls} {rest}").fetchall()[0]


def assert_agree(duck, kind, ours, theirs):
    found, expected = one(duck, f"{ours}::{kind}::VARCHAR, {theirs}::{kind}::VARCHAR")
    assert found == expected, ours


@pytest.mark.parametrize("kind", ANSWERED)
def test_these_give_the_answers_of_the_built_ins(duck, kind):
    fill(duck, kind, ANSWERED[kind])
    for name in ["min", "max", "mode"]:
        assert_agree(duck, kind, f"u_{name}(x)", f"{name}(x)")
    assert_agree(duck, kind, "u_max_by(x, n)", "max_by(x, n)")
    assert_agree(duck, "BIGINT", "u_min_by(n, x)", "first(n ORDER BY x, n)")
    assert_agree(duck, "BIGINT", "u_count_distinct(x)", "count(DISTINCT x)")
    listed = "list(x ORDER BY x DESC) FILTER (x IS NOT NULL)[:2]"
    assert_agree(duck, f"{kind}[]", "u_top_k(x, 2)", listed)
    assert one(duck, "u_min(x), u_count(x)", "FROM t WHERE n < 0") == (None, 0)
    assert one(duck, "u_min(x), u_count(x)", "FROM t WHERE n < -1") == (None, 0)


@pytest.mark.parametrize("kind", REFUSED)
def test_these_are_counted_and_otherwise_refused(duck, kind):
    fill(duck, kind, REFUSED[kind])
    assert one(duck, "u_count(x)") == (len(REFUSED[kind]) + 1,)
    with pytest.raises(duckdb.InvalidInputException, match=r"`u_min`.*(cast|isfinite)"):
        one(duck, "u_min(x)")


@pytest.mark.parametrize("kind", ["UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM", "DECIMAL(38, 2)"])
def test_large_numbers_never_pass_through_a_double(duck, kind):
    fill(duck, kind, [BIG + 1, BIG + 3])
    assert one(duck, "u_sum(x)::HUGEINT") == (3 * BIG + 5,)
    with pytest.raises(duckdb.Error, match="more digits than a double holds"):
        one(duck, "u_approx_percentile(x, 0.5)")
    assert one(duck, "u_approx_percentile(x, 0.5)", f"FROM (SELECT 7::{kind} AS x)") == (7,)


def test_a_result_that_does_not_fit_its_type_is_refused(duck):
    fill(duck, "UHUGEINT", [2**128 - 1, 2**128 - 2, 5])
    assert one(duck, "u_min(x), u_count_distinct(x), u_max_by(n, x)") == (5, 3, 3)
    with pytest.raises(duckdb.Error, match="too large for a HUGEINT"):
        one(duck, "u_max(x)")


def test_overloads_resolve_as_in_the_runtime(duck):
    for value, kind in [
        ("'text'", "BIGINT"),
        ("1.5", "BIGINT"),
        ("{a: 1}", "BIGINT"),
        ("1::UBIGINT", "BIGINT"),
        ("1::BIGINT", "UTINYINT"),
        ("1::SMALLINT", "UTINYINT"),
        ("[1::BIGINT]", "FLOAT"),
    ]:
        assert one(duck, f"mixed({value}), typeof(mixed({value}))", "FROM range(9)") == (9, kind)


def test_a_write_of_another_type_is_refused(duck):
    # DuckDB takes this for the overload of `Any`, and the runtime for that of a list.
    with pytest.raises(duckdb.Error, match="holds float, but DuckDB chose an overload"):
        one(duck, "mixed([i::INTEGER])", "FROM range(5000) r(i) GROUP BY i")


def test_a_declared_decimal_or_timestamp_is_never_rounded(duck):
    prices = ["5", "'5'", "5.000", "5::TINYINT", "5::UHUGEINT"]
    assert one(duck, ", ".join(f"same_price({price})" for price in prices), "") == (5,) * 5
    assert one(duck, "priced(5, 1), priced(0.5, '0.25'), same_price(NULL)", "") == (1, 1, None)
    assert one(duck, "same_decimal(5), same_decimal('5'), same_value(5)", "") == (5, 5, 5)
    assert duck.execute("SELECT same_price(?), u_min(?)", [5, 7]).fetchall() == [(5, 7)]
    for kind in ["DATE", "TIMESTAMP_S", "TIMESTAMP", "TIMESTAMP_NS"]:
        rows = f"FROM (VALUES ('2026-03-01'::{kind}), (NULL)) t(x)"
        assert one(duck, "bool_and(same_time(x) IS NOT DISTINCT FROM x)", rows) == (True,)
    assert one(duck, "same_time('2026-03-01')::VARCHAR", "") == ("2026-03-01 00:00:00",)
    for call, reason in [
        ("same_price(0.125)", "0.125 does not fit"),
        ("priced(1, 0.125)", "the constant `_?least` takes"),
        ("same_time('2026-03-01 00:00:00.000000001'::TIMESTAMP_NS)", "does not fit"),
        ("same_decimal(1.5::DOUBLE)", "No function matches"),
    ]:
        with pytest.raises(duckdb.Error, match=reason):
            one(duck, call, "")


def test_scalar_functions_keep_the_value_of_any(duck):
    late, fine = "'2300-01-01'::TIMESTAMP_S", "'1e-30'::DECIMAL(38, 30)"
    for value in [late, fine, f"{BIG + 1}::UHUGEINT", f"'mid'::{ENUM}"]:
        assert one(duck, f"same_value({value}) = {value}", "") == (True,)
    assert one(duck, f"first_value_of([{late}]) = {late}", "") == (True,)


def test_state_values_keep_the_types_that_stored_ones_have(duck):
    def merged(value, kind):
        state = f"FROM (SELECT u_min_state({value}) AS s)"
        return one(duck, f"u_min_merge(s, NULL::{kind}) = {value}", state)

    assert merged("1.5", "DECIMAL(38, 18)") == merged("1.5", "DECIMAL(2, 1)") == (True,)
    day = "'2026-03-01'::TIMESTAMP_S"
    assert merged(day, "TIMESTAMP_NS") == merged(day, "TIMESTAMP_S") == (True,)
    assert merged(f"'mid'::{ENUM}", ENUM) == (True,)
    with pytest.raises(duckdb.Error, match="does not fit"):
        merged("'1e-30'::DECIMAL(38, 30)", "DECIMAL(38, 30)")


def test_a_collation_is_unseen_so_the_manual_folds_case_first(duck):
    fill(duck, "VARCHAR", ["a", "A", "B"])
    rows = "FROM (SELECT x COLLATE NOCASE AS x FROM t)"
    assert one(duck, "u_count(DISTINCT x), u_count_distinct(lower(x))", rows) == (2, 2)
    assert one(duck, "u_max_by(x, lower(x)), max(x)", rows) == ("B", "B")
