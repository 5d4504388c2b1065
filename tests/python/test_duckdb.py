import os

import cases
import duckdb
import pyarrow as pa
import pytest


def one(connection, sql):
    return connection.sql(sql).fetchall()[0]


def check(duck, case, threads):
    duck.execute(f"SET threads = {threads}")
    parts = cases.partitions(case)
    for index, part in enumerate(parts):
        duck.register("given", part).execute(f"CREATE OR REPLACE TABLE part{index} AS FROM given")
    union = " UNION ALL ".join(f"FROM part{index}" for index in range(len(parts)))
    duck.execute(f"CREATE OR REPLACE VIEW t AS {union}")
    cases.check(case, lambda: pa.table(duck.sql(cases.sql(case, stand_in="1"))))


@pytest.mark.parametrize("threads", [1, 4])
@cases.each([case for case in cases.CASES if "duckdb" not in case.get("unlike", {})])
def test_conformance(duck, case, threads):
    check(duck, case, threads)
    assert one(duck, "SELECT tally(1) FROM range(3)") == (3,)


def test_generated_cases_agree_with_a_plain_fold(duck):
    for seed, case in cases.generated(80, "nested picks, constants of nothing"):
        check(duck, case, threads=1 + seed % 4)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "rest", ["", "GROUP BY i % 7", "GROUP BY i // 3", "GROUP BY ROLLUP (i % 2, i % 3)"]
)
def test_many_rows_agree_with_the_built_ins(duck, threads, rest):
    duck.execute(f"SET threads = {threads}")
    duck.execute("CREATE TABLE t AS SELECT i, nullif(i * 31 % 97, 3) AS x FROM range(300000) r(i)")
    pairs = [
        "u_sum(x), sum(x)",
        "u_sum(i), sum(i)",
        "u_sum(i / 4), sum(i / 4)",
        "u_sum(x::DECIMAL(9, 2)), sum(x::DECIMAL(9, 2))",
        "u_count(DISTINCT x), count(DISTINCT x)",
        "u_max('text of over twelve bytes ' || x), max('text of over twelve bytes ' || x)",
        "u_median(x) FILTER (x > 50), median(x) FILTER (x > 50)",
        "u_top_k(x, 2), coalesce(max(x, 2), [])",
    ]
    tests = " AND ".join(f"[{pair}][1] IS NOT DISTINCT FROM [{pair}][2]" for pair in pairs)
    assert one(duck, f"SELECT bool_and(ok) FROM (SELECT {tests} AS ok FROM t {rest})") == (True,)


@pytest.mark.parametrize(
    "frame",
    [
        "",
        "PARTITION BY i % 3",
        "ORDER BY i",
        "PARTITION BY i % 2 ORDER BY i ROWS BETWEEN 300 PRECEDING AND 2 PRECEDING",
        "ORDER BY i // 5 RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP",
    ],
)
def test_windows_agree_with_the_built_ins(duck, frame):
    rows = f"""SELECT u_sum(i) OVER w AS a, sum(i) OVER w AS b,
                      tally(1) OVER w AS c, count(*) OVER w AS d,
                      u_max(i::VARCHAR) OVER w AS e, max(i::VARCHAR) OVER w AS f
               FROM range(5000) r(i) WINDOW w AS ({frame})"""
    assert one(
        duck, f"SELECT bool_and((a, c, e) IS NOT DISTINCT FROM (b, d, f)) FROM ({rows})"
    ) == (True,)


@pytest.mark.parametrize("threads", [1, 4])
def test_rows_that_wait_for_their_groups_count_and_fail_only_their_own_query(duck, threads):
    duck.execute(f"SET threads = {threads}")
    columns = (
        "i, hash(i) % 6000 AS k, 14 + i % 977 AS x, nullif(i % 40, 3) || repeat('.', i % 20) AS s"
    )
    duck.execute(f"CREATE TABLE t AS SELECT {columns} FROM range(500000) r(i)")
    same = "picky(x) = count(*) AND u_count_distinct(s) = count(DISTINCT s)"
    for bad in [-1, 13]:
        with pytest.raises(duckdb.Error, match="-1 is negative|unlucky"):
            one(duck, f"SELECT picky(if(i = 490000, {bad}, x)) AS n FROM t GROUP BY k ORDER BY n")
        assert one(duck, f"SELECT bool_and(ok) FROM (SELECT {same} ok FROM t GROUP BY k)") == (
            True,
        )


@pytest.mark.parametrize("ending", ["", "z", "é", "\0"])
def test_strings_of_every_length_agree_with_the_built_ins(duck, ending):
    text = "CASE WHEN i % 11 > 0 THEN repeat(chr(97 + (i % 3)::INT), i % 29) || ? END"
    duck.execute(f"CREATE TABLE t AS SELECT i % 50 k, {text} s FROM range(9000) r(i)", [ending])
    ours = "SELECT k, u_min(s), u_max(s), u_count_distinct(s) FROM t GROUP BY k ORDER BY k"
    theirs = "SELECT k, min(s), max(s), count(DISTINCT s) FROM t GROUP BY k ORDER BY k"
    assert duck.sql(ours).fetchall() == duck.sql(theirs).fetchall()


def test_every_column_type_comes_back(duck):
    row = """{
        flag: i % 2 = 0,
        small: {_1: -1::TINYINT, _2: -2::SMALLINT, _3: 3::UTINYINT, _4: 4::USMALLINT,
                _5: 5::UINTEGER, _6: 1.5::FLOAT},
        large: 18446744073709551615::UBIGINT, huge: -(2::HUGEINT << 100) + i,
        price: (i - 19.99)::DECIMAL(38, 2),
        text: nullif(repeat('é', i % 9), ''), bytes: '\\xFF\\x00'::BLOB,
        day: DATE '1969-12-31', "local": TIMESTAMP '2026-01-02 03:04:05.678901',
        instant: TIMESTAMPTZ '2026-01-02 03:04:05+02',
        pair: [i::INTEGER, 2], lists: [['a', NULL], NULL, [], [i::VARCHAR]],
        counts: MAP {'a': i, 'b': NULL}
    }"""
    duck.execute(
        f"CREATE TABLE t AS SELECT i, if(i % 5 = 0, NULL, {row}) AS r FROM range(5000) s(i)"
    )
    same = "SELECT echo(r) IS NOT DISTINCT FROM list(r) AS ok FROM t GROUP BY i"
    assert one(duck, f"SELECT bool_and(ok), count(*) FROM ({same})") == (True, 5000)


def test_an_open_argument_takes_any_type_and_a_result_keeps_its_own(duck):
    rows = "(VALUES (1.10, [1], {a: 'x'}), (-1.10, [1], NULL)) t(d, l, s)"
    calls = "u_count_distinct(d), u_count_distinct(l), u_count(s), u_min(d)::DECIMAL(3, 2)::VARCHAR"
    assert one(duck, f"SELECT {calls} FROM {rows}") == (2, 1, 1, "-1.10")
    types = "typeof(u_max(1::INTEGER)), typeof(u_mode(DATE '2026-01-01')), typeof(u_mode('a'))"
    assert one(duck, f"SELECT {types}") == ("BIGINT", "DATE", "VARCHAR")
    with pytest.raises(duckdb.Error, match="cast it"):
        one(duck, "SELECT u_count_distinct('101'::BIT)")


def test_what_duckdb_forces(duck):
    assert one(duck, "SELECT u_top_k(i, 2) FROM range(0) r(i)") == (None,)
    with pytest.raises(duckdb.Error, match="constants must be the same"):
        one(duck, "SELECT u_top_k(i, (i + 1)::UINTEGER) FROM range(3) r(i)")
    with pytest.raises(duckdb.Error, match="constants must be the same"):
        one(duck, "SELECT u_top_k(i, (i // 2048 + 1)::UINTEGER) FROM range(4096) r(i)")
    for call in ["tally()", "u_count()"]:
        with pytest.raises(duckdb.BinderException):
            one(duck, f"SELECT {call} FROM range(3)")


def test_an_ordered_aggregate_that_is_not_listed_says_so(duck):
    for rows in [0, 3]:
        with pytest.raises(duckdb.Error, match=r"`u_last`.*ordered = "):
            one(duck, f"SELECT u_last(i ORDER BY i) FROM range({rows}) r(i)")


def test_scalar_functions(duck):
    assert duck.sql("SELECT words(x) FROM (VALUES ('a b'), (NULL)) t(x)").fetchall() == [
        (["a", "b"],),
        (None,),
    ]


def test_a_name_that_is_taken_is_refused():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        connection.execute("CREATE MACRO picky(x) AS x")
        with pytest.raises(duckdb.Error, match="already has a function named `picky`"):
            connection.load_extension(os.environ["CONFORMANCE_EXTENSION"])


def test_a_name_that_is_grammar_is_refused(monkeypatch):
    monkeypatch.setenv("EXTRA_NAME", "coalesce")
    with (
        duckdb.connect(config={"allow_unsigned_extensions": True}) as connection,
        pytest.raises(duckdb.Error, match="`coalesce`"),
    ):
        connection.load_extension(os.environ["CONFORMANCE_EXTENSION"])
