"""Installing, updating and running out of memory, none of which may harm a server."""

import lzma
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import cases
import psycopg
import pytest
from postgres import server, setting

OLDEST = cases.ROOT / "tests/frozen/v2-postgres.sql.xz"
CONTROL = "default_version = '0.0.0'\nmodule_pathname = '$libdir/{}'\nencoding = 'UTF8'\n"
OBJECTS = """SELECT array_agg(pg_describe_object(classid, objid, 0) ORDER BY 1) FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'conformance')"""  # noqa: E501


def one(pg, sql):
    return pg.execute(sql).fetchone()


def library():
    return next(Path(os.environ["CONFORMANCE_POSTGRES"]).glob("conformance*.so"))


def install(connect):
    """Runs the step that `udaf build` has printed, for this server's folders."""
    steps = Path(os.environ["CONFORMANCE_POSTGRES_ADVICE"]).read_text()
    steps = steps.replace(str(setting("pkglibdir")), str(connect.libraries))
    steps = steps.replace(str(setting("sharedir") / "extension"), str(connect.scripts))
    targets = str(connect.libraries), str(connect.scripts)
    copies = [line for line in steps.splitlines() if line.endswith(targets)]
    assert len(copies) == 2, steps
    subprocess.run("\n".join(copies), shell=True, check=True)


def test_installing_again_harms_no_session(postgres, pg):
    sql = "SELECT u_sum(i), u_median(i) FROM generate_series(1, 3) i"
    assert one(pg, sql) == (6, 2)
    install(postgres)
    assert one(pg, sql) == (6, 2)


@pytest.mark.usefixtures("postgres")
def test_the_extension_of_a_release_is_updated_in_place(tmp_path):
    """`EARLIER_POSTGRES` may name that release's own build. Today's library stands in for it."""
    (tmp_path / "conformance--0.0.0.sql").write_bytes(lzma.decompress(OLDEST.read_bytes()))
    (tmp_path / "conformance.control").write_text(CONTROL.format("conformance"))
    shutil.copy(library(), tmp_path / "conformance.so")
    calls = "bounds(i), u_sum(i), u_max(i::text), u_approx_top_k(i::numeric, 1), u_exact_sum(i)"
    with server(os.environ.get("EARLIER_POSTGRES", tmp_path)) as connect, connect() as old:
        old.execute("CREATE EXTENSION conformance")
        old.execute(f"CREATE VIEW totals AS SELECT {calls} FROM generate_series(1, 3) i")
        old.execute("CREATE TABLE stored AS TABLE totals")
        before = one(old, "SELECT stored::text FROM stored")
        install(connect)
        assert one(old, "SELECT totals::text FROM totals") == before
        with connect() as new:
            new.execute("ALTER EXTENSION conformance UPDATE")
            new.execute("CREATE DATABASE fresh")
            for session in (old, new):
                assert one(session, "SELECT stored::text FROM stored") == before
                assert one(session, "SELECT totals::text FROM totals") == before
                assert one(session, "SELECT census('a', 1)") == ([1, 1, 1, 1],)
            new.execute("INSERT INTO stored TABLE totals")
            assert one(
                new, "SELECT count(DISTINCT probin) FROM pg_proc WHERE prosrc ~ '^udaf'"
            ) == (1,)
            with connect(dbname="fresh") as fresh:
                fresh.execute("CREATE EXTENSION conformance")
                assert set(one(fresh, OBJECTS)[0]) <= set(one(new, OBJECTS)[0])
            # A later version's script finds all of this one's objects there.
            new.execute("ALTER EXTENSION conformance UPDATE TO 'ANY'")
            new.execute("ALTER EXTENSION conformance UPDATE")
            assert one(new, "SELECT totals::text FROM totals") == before


def test_a_name_that_is_grammar_is_refused(postgres):
    [script] = Path(os.environ["CONFORMANCE_POSTGRES"]).glob("conformance--ANY--*.sql")
    renamed = re.sub(r"\bcensus(?=\b|_)", "greatest", script.read_text())
    (postgres.scripts / "conformance--named.sql").write_text(renamed)
    with postgres() as pg:
        pg.execute("CREATE DATABASE named")
    with postgres(dbname="named") as pg, pytest.raises(psycopg.Error, match="`greatest`"):
        pg.execute("CREATE EXTENSION conformance VERSION named")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it needs Linux")
def test_running_out_of_memory_is_an_error(pg):
    [process] = one(pg, "SELECT pg_backend_pid(), u_median(1)")[:1]
    size = re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    limit = (int(size[1]) << 10) + (40 << 20)
    # Only the server's own user may be sure to set its limits.
    owner = os.stat(f"/proc/{process}")
    command = ["prlimit", f"--pid={process}", f"--as={limit}"]
    subprocess.run(command, user=owner.st_uid, group=owner.st_gid, check=True)
    with pytest.raises(psycopg.errors.OutOfMemory):
        one(pg, "SELECT u_median(i) FROM (SELECT generate_series(1, 40000000) i) t")
    assert one(pg, "SELECT u_median(1)") == (1,)


def test_an_allocation_that_aborts_ends_one_session_alone(postgres, pg):
    with postgres() as other, pytest.raises(psycopg.Error, match="out of memory"):
        one(other, "SELECT exhaust_memory()")
    assert one(pg, "SELECT u_median(1)") == (1,)


def test_a_hash_aggregation_stays_near_work_mem(pg):
    pg.execute("SET work_mem = '1MB'; SET enable_sort = off")
    rows = "(SELECT i % 500 AS k, repeat('x', 200) || i AS s FROM generate_series(1, 100000) i) t"
    [before] = one(pg, "SELECT live_bytes() + 0 * peak_bytes()")
    counts = pg.execute(f"SELECT u_count_distinct(s) FROM {rows} GROUP BY k").fetchall()
    assert counts == [(200,)] * 500
    # The adapter checks for room by reserving this much, which it never touches.
    reserved = 8 << 20
    assert one(pg, "SELECT peak_bytes()")[0] - before - reserved < 8 << 20
