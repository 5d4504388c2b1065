"""What the extension holds, by its own allocator's count."""

import itertools
import os
import time

import duckdb
import pytest

UNREAD = "SELECT g, u_median(i) FROM (SELECT i, i % 20000 AS g FROM range(40000) r(i)) GROUP BY g"
# Less than one run of that query holds.
SLACK = 200_000


def one(connection, sql):
    return connection.execute(sql).fetchall()[0][0]


def settled_bytes(connection, before=0, slack=SLACK):
    """Idle groups leave memory when a later query starts, so this asks until they have."""
    for attempt in itertools.count():
        one(connection, "SELECT u_median(1)")
        held = one(connection, "SELECT live_bytes()")
        if not before or held < before + slack or attempt == 100:
            return held
        time.sleep(0.1)


def test_groups_that_are_never_read_leave_memory(duck):
    one(duck, UNREAD)
    before = settled_bytes(duck)
    for _ in range(3):
        assert len(duck.sql(f"{UNREAD} LIMIT 5").fetchall()) == 5
    assert settled_bytes(duck, before) < before + SLACK


def test_groups_that_are_never_read_go_with_their_database(duck):
    before = one(duck, "SELECT live_bytes()")
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as other:
        other.load_extension(os.environ["CONFORMANCE_EXTENSION"])
        one(other, f"{UNREAD} LIMIT 5")
    assert one(duck, "SELECT live_bytes()") < before + SLACK


def test_a_result_that_is_read_slowly_loses_nothing(duck):
    duck.execute("SET threads = 1; SET streaming_buffer_size = '1KB'")
    with duck.cursor() as other:
        before = settled_bytes(other)
        rows = duck.execute(UNREAD).fetchmany(10)
        assert one(other, "SELECT live_bytes()") > before + SLACK
        assert settled_bytes(other, before) < before + SLACK
    assert sorted(rows + duck.fetchall()) == [(g, g + 10000) for g in range(20000)]


def test_a_window_shares_its_buffers(duck):
    frames = "u_median(DISTINCT i) OVER (ORDER BY i ROWS 3 PRECEDING)"
    before = one(duck, "SELECT live_bytes() + 0 * peak_bytes()")
    assert one(duck, f"SELECT max(m) FROM (SELECT {frames} AS m FROM range(5000) r(i))") == 4997.5
    assert one(duck, "SELECT peak_bytes()") - before < 5000 * 3000


def test_a_running_frame_does_not_sort_all_its_rows_again(duck):
    one(duck, "SELECT folded_rows()")
    frames = "SELECT i, latest(i) OVER (ORDER BY i) AS last FROM range(4000) r(i)"
    assert one(duck, f"SELECT bool_and(last = i) FROM ({frames})")
    assert one(duck, "SELECT folded_rows()") < 4000 * 200


def test_a_thousand_queries_leak_nothing(duck):
    duck.execute("SET threads = 4; CREATE TABLE t AS SELECT i + 20 AS i FROM range(600) r(i)")
    succeeding = [
        "SELECT picky(i) FROM t GROUP BY i % 50",
        "SELECT picky(i) OVER (ORDER BY i ROWS 20 PRECEDING) FROM t",
        "SELECT picky(i) OVER (), picky(DISTINCT i % 9) OVER (ORDER BY i) FROM t LIMIT 1",
        "SELECT u_top_k(i::VARCHAR, 3), u_listagg(i::VARCHAR ORDER BY i) FROM t GROUP BY i % 3",
        "SELECT squares_merge(s) FROM (SELECT squares_state(i) AS s FROM t GROUP BY i % 5)",
        "SELECT picky(i) FROM t GROUP BY i LIMIT 1",
    ]
    failing = [
        "SELECT picky(500 - i) FROM t GROUP BY i % 2 HAVING i % 2 = 0",
        "SELECT picky(i - 30) FROM t WHERE i <> 43",
        "SELECT picky(i), u_sum(9223372036854775807 - i) FROM t GROUP BY i % 2",
        "SELECT picky(600 - i) OVER (ORDER BY i ROWS 20 PRECEDING) FROM t WHERE i <> 587",
    ]

    def round_of_queries():
        for sql in succeeding:
            assert duck.sql(sql).fetchall()
        for sql in failing:
            with pytest.raises(duckdb.Error, match="failed in"):
                duck.sql(sql).fetchall()

    round_of_queries()
    before = settled_bytes(duck)
    for _ in range(99):
        round_of_queries()
    # Each thread keeps 200 bytes once it has had a group. A byte for each query would pass this.
    slack = 4 * 200 + 1
    assert settled_bytes(duck, before, slack) < before + slack
