"""Fixtures for the engines that Python reaches. `scripts/test` builds what they load."""

import os
import shutil
import sys

import duckdb
import pytest
from postgres import server

# To print a backtrace, Rust caches debug symbols, which the tests of leaks would count as ours.
os.environ["RUST_BACKTRACE"] = "0"

NO_JAVA = "Java is not installed, so the Spark tests were left out"
NO_POSTGRES = "PostgreSQL, its headers or libclang is not installed, so its tests were left out"


@pytest.fixture(scope="session")
def duck_database():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        connection.load_extension(os.environ["CONFORMANCE_EXTENSION"])
        yield connection


@pytest.fixture
def duck(duck_database):
    """A debug build loads slowly, so the tests share one database, and each has its own catalog."""
    with duck_database.cursor() as connection:
        connection.execute("RESET threads; ATTACH ':memory:' AS scratch; USE scratch")
        yield connection
    duck_database.execute("DETACH scratch")


@pytest.fixture(scope="session")
def java():
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_JAVA)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    home = os.environ.get("JAVA_HOME")
    return os.path.join(home, "bin/java") if home else "java"


@pytest.fixture(scope="session")
def spark(java, tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    master = os.environ.get("SPARK_MASTER", "local[2]")
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres():
    """A function that connects to a database with the conformance extension."""
    if "CONFORMANCE_POSTGRES" not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_POSTGRES)
    with server(os.environ["CONFORMANCE_POSTGRES"]) as connect:
        with connect() as connection:
            connection.execute("CREATE EXTENSION conformance")
        yield connect


@pytest.fixture
def pg(postgres):
    with postgres() as connection:
        connection.execute("CREATE SCHEMA scratch; SET search_path = scratch, public")
        yield connection
        connection.execute("DROP SCHEMA scratch CASCADE")
