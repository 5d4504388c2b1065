"""The manual's Python and SQL. Its Rust runs as doctests."""

import re
import subprocess
import sys

import cases
import conformance
import pytest

PAGES = [cases.ROOT / "README.md", *sorted((cases.ROOT / "docs").glob("*.md"))]
SALES = """SELECT shop, CAST(amount AS FLOAT8) AS amount, day
    FROM (VALUES ('a', 1, 1), ('a', 3, 2), ('b', 5, 2)) AS t(shop, amount, day)"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pages_with("python")
def test_python(page, request):
    program = "".join(blocks(page, "python"))
    assert "\nassert " in program, "a page shows its results by asserting them"
    if "pyspark" in program:
        request.getfixturevalue("java")
    subprocess.run([sys.executable, "-c", program], cwd=cases.ROOT, check=True)


@pages_with("sql")
def test_sql(page, request):
    """A statement's result is checked against the comment that follows it, if there is one."""
    if page.stem == "spark":
        spark = request.getfixturevalue("spark")
        conformance.register(spark)
        spark.sql(SALES.replace("FLOAT8", "DOUBLE")).createOrReplaceTempView("sales")

        def run(sql):
            return spark.sql(sql).collect()
    else:
        connection = request.getfixturevalue("pg" if page.stem == "postgres" else "duck")
        connection.execute(f"CREATE TABLE sales AS {SALES}")

        def run(sql):
            result = connection.execute(sql.replace("'examples/", f"'{cases.ROOT}/examples/"))
            return result.fetchall() if result.description else []

    for sql, comment in re.findall(r"([^;]+);(?:\s*-- (.*))?", "".join(blocks(page, "sql"))):
        rows = run(sql)
        assert not comment or " / ".join(", ".join(map(str, row)) for row in rows) == comment
