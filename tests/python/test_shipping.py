"""What `udaf build` makes for other machines. `scripts/test-ship` has the slow checks."""

import json
import os
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import cases
import duckdb
import my_aggregates
import pytest

EXAMPLE = cases.ROOT / "engines/example"


def test_the_module_has_the_metadata_of_its_crate():
    about = metadata.metadata("my_aggregates")
    assert my_aggregates.__version__ == about["Version"] == "0.1.0"
    assert about["Summary"] == "Aggregates that are defined once, for every engine"
    assert about["License"] == "MIT OR Apache-2.0"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the jar has a library of its own")
def test_the_library_is_in_the_wheel_once(java, tmp_path):
    folder = Path(my_aggregates.__file__).parent
    [library] = folder.rglob("*.so")
    assert (folder / "my_aggregates.jar").stat().st_size < 2 << 20
    my_aggregates.write_jar(tmp_path / "whole.jar")
    with zipfile.ZipFile(tmp_path / "whole.jar") as jar:
        assert jar.read(f"my_aggregates/libraries/{library.parent.name}") == library.read_bytes()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key.pem", "2048"], check=True)
    index = folder / "public/.well-known/duckdb-extension-repo.json"
    index.parent.mkdir(parents=True)
    other = subprocess.check_output(
        "openssl genrsa 2048 | openssl rsa -pubout", shell=True, text=True
    )
    index.write_text(json.dumps({"version": 1, "signature_keys": [other]}))
    command = [os.environ["UDAF"], "build", "duckdb", "--debug", "--repository", folder / "public"]
    command += ["--key", folder / "key.pem", "--duckdb-version", duckdb.__version__]
    printed = subprocess.check_output(command, cwd=EXAMPLE, text=True)
    assert printed == f"{folder / 'public'}\n"
    assert json.loads(index.read_text())["signature_keys"][0] == other
    return folder / "public"


def install(repository, home):
    trust = f"CREATE EXTENSION REPOSITORY mine WITH PREFIX '{repository}'"
    allow = "SET allow_extension_repositories = 'allowed'"
    return average_after(f"{allow}; {trust}; INSTALL AND LOAD my_aggregates FROM mine", home)


def average_after(statements, home):
    """DuckDB keeps what it trusts in its home folder, and a loaded library in its process."""
    script = f"""
import duckdb
duck = duckdb.connect()
duck.sql({statements!r})
sql = "SELECT average(range), current_setting('allow_unsigned_extensions') FROM range(4)"
print(*duck.sql(sql).fetchall())
"""
    environment = os.environ | {"HOME": str(home)}
    outcome = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    return outcome.stdout + outcome.stderr


def test_duckdb_installs_a_signed_extension(repository, tmp_path):
    assert install(repository, tmp_path) == "(1.5, False)\n"
    assert average_after("LOAD my_aggregates FROM mine", tmp_path) == "(1.5, False)\n"


def test_duckdb_refuses_it_once_a_byte_is_changed(repository, tmp_path):
    [file] = repository.rglob("*.duckdb_extension")
    whole = file.read_bytes()
    changed = bytearray(whole)
    changed[len(whole) // 2] ^= 1
    file.write_bytes(changed)
    try:
        assert "signature" in install(repository, tmp_path)
    finally:
        file.write_bytes(whole)


def test_the_postgres_tree_has_each_file_where_the_server_looks(postgres):
    from postgres import setting

    folder = Path(os.environ["CONFORMANCE_POSTGRES"])
    major = str(setting("version")).split()[1].split(".")[0]
    [tree] = folder.parent.glob(f"conformance-0.1.0-pg{major}-*")
    expected = {
        (setting("pkglibdir") if own.suffix == ".so" else setting("sharedir") / "extension")
        / own.name: own.read_bytes()
        for own in folder.iterdir()
    }
    found = {
        "/" / own.relative_to(tree): own.read_bytes() for own in tree.rglob("*") if own.is_file()
    }
    assert found == expected
    assert "conformance--0.0.9--ANY.sql" in {own.name for own in found}
