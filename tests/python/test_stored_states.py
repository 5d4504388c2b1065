"""One script stores states, upserts into them and reads them, in DuckDB, PostgreSQL and Spark."""

import json

import apsw
import conformance as udaf
import pyarrow as pa
import pytest

VISITS = [(1, 10), (1, 11), (1, 10), (2, 11), (2, 12)]
LATE = [(2, 10), (2, 12), (3, 99)]


def values(rows):
    return f"(VALUES {', '.join(map(str, rows))}) AS v(day, id)"


class Engine:
    def __init__(self, name, connection):
        self.name, self.connection = name, connection

    def rows(self, sql):
        if self.name == "spark":
            return [tuple(row) for row in self.connection.sql(sql).collect()]
        result = self.connection.execute(sql)
        return result.fetchall() if result.description else []

    def store(self, states):
        if self.name == "spark":
            self.rows(f"CREATE TABLE daily USING parquet AS {states}")
        else:
            self.rows("CREATE TABLE daily (day INTEGER PRIMARY KEY, s BYTEA)")
            self.rows(f"INSERT INTO daily {states}")

    def upsert(self, states):
        if self.name != "spark":
            update = "UPDATE SET s = visits_combine(daily.s, excluded.s)"
            self.rows(f"INSERT INTO daily {states} ON CONFLICT (day) DO {update}")
            return
        # A Parquet table has no MERGE.
        joined = f"daily a FULL JOIN ({states}) b USING (day)"
        combined = f"SELECT day, visits_combine(a.s, b.s) AS s FROM {joined}"
        self.rows(f"CREATE TABLE upserted USING parquet AS {combined}")
        self.rows("DROP TABLE daily")
        self.rows("ALTER TABLE upserted RENAME TO daily")


@pytest.fixture(params=["duck", "pg", "spark"])
def engine(request):
    connection = request.getfixturevalue(request.param)
    if request.param == "spark":
        udaf.register(connection)
    own = Engine(request.param, connection)
    yield own
    own.rows("DROP TABLE IF EXISTS daily")


def test_daily_states_are_stored_upserted_read_intersected_and_upgraded(engine):
    states = "SELECT day, visits_state(id) AS s FROM {} GROUP BY day"
    engine.store(states.format(values(VISITS)))
    engine.upsert(states.format(values(LATE)))
    days = {day: [id for own, id in VISITS + LATE if own == day] for day in (1, 2, 3)}
    expected = [(day, len(set(ids)), len(ids)) for day, ids in days.items()]

    two_results = "SELECT day, {0}_finish(s), {0}_count_finish(s) FROM daily ORDER BY day"
    assert engine.rows(two_results.format("visits")) == expected
    totals = "SELECT {0}_merge(s), {0}_count_merge(s), {0}_count_merge(s, 2) FROM daily"
    assert engine.rows(totals.format("visits")) == [(4, 8, 4)]

    pair = "daily a, daily b WHERE a.day = 1 AND b.day = 2"
    [(both,)] = engine.rows(f"SELECT wide_describe(in_both(a.s, b.s)) FROM {pair}")
    assert json.loads(both)["ids"] == sorted(set(days[1]) & set(days[2]))

    assert engine.rows(two_results.format("wide")) == expected
    newer = f"SELECT s FROM daily UNION ALL SELECT wide_state(id) FROM {values([(4, 7)])}"
    assert engine.rows(f"SELECT wide_merge(s), wide_count_merge(s) FROM ({newer}) t") == [(5, 9)]
    with pytest.raises(Exception, match="version 1.* version 2.*the field `count`"):
        engine.rows("SELECT orphaning_merge(s) FROM daily")


def test_overloaded_states_combine_with_their_constants(engine):
    state = "(SELECT u_top_k_state(id, 2) FROM {})"
    both = f"u_top_k_combine({state.format(values(VISITS))}, {state.format(values(LATE))}, 2)"
    assert engine.rows(f"SELECT u_top_k_finish({both}, CAST(NULL AS BIGINT), 2)") == [([99, 12],)]


def test_sqlite_and_python_upsert_too():
    lite = apsw.Connection(":memory:")
    udaf.register(lite)
    [old, new] = [lite.execute("SELECT visits_state(?)", [id]).get for id in (1, 2)]
    both = lite.execute("SELECT wide_combine(visits_combine(?, NULL), ?)", [old, new]).get
    assert json.loads(udaf.wide_describe(both)) == {"ids": [1, 2], "count": 2}
    assert udaf.wide_combine(old, new) == both


def test_json_is_jsonb_in_postgres(pg):
    query = """SELECT json_sum(j), pg_typeof(json_sum(j))::text
        FROM (VALUES ('{"n": 2}'::jsonb), ('{"n": 3}')) t(j)"""
    assert pg.execute(query).fetchall() == [(5, "jsonb")]


def test_a_keyword_never_takes_the_place_of_a_default(spark):
    table = pa.table({"j": ['{"n": 2}']})
    assert udaf.aggregate(table, udaf.json_sum("j", factor=3))[0].to_pylist() == ["6"]
    assert udaf.aggregate(table, udaf.json_sum("j", 3, offset=1))[0].to_pylist() == ["7"]
    with pytest.raises(TypeError, match="offset.* with those before"):
        udaf.json_sum("j", offset=1)
    udaf.register(spark)
    assert spark.sql("""SELECT json_sum('{"n": 2}', factor => 3)""").first()[0] == "6"
    with pytest.raises(Exception, match="offset"):
        spark.sql("""SELECT json_sum('{"n": 2}', offset => 1)""").collect()
