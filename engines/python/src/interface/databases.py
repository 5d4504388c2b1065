"""DuckDB and SQLite connections. This module's own file is the extension that they load."""

import ctypes
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .catalyst import PACKAGE
from .native import Error, module

# SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, which does not let SQL load anything.
LOADING = 1005


@cache
def copy_of_module(entry: str, feature: str, file: str, footer: bytes = b"") -> tuple[Any, str]:
    """Each engine gets a copy, since a library keeps the addresses of the first one that loads it.

    The folder lasts as long as the first of the results.
    """
    if not hasattr(ctypes.CDLL(module.__file__), entry):
        raise Error(
            f"{PACKAGE} was built without its feature `{feature}`; give the crate that feature, "
            "and build it with `udaf build python`"
        )
    folder = TemporaryDirectory(prefix="udaf", ignore_cleanup_errors=True)
    path = Path(folder.name, file)
    path.write_bytes(Path(module.__file__ or "").read_bytes() + footer)
    return folder, str(path)


def register_in_duckdb(connection: Any) -> None:
    query = "SELECT current_setting('allow_unsigned_extensions'), platform FROM pragma_platform()"
    [(is_allowed, platform)] = connection.sql(query).fetchall()
    if not is_allowed:
        raise Error(
            "DuckDB loads this extension only if it is opened with "
            '`duckdb.connect(config={"allow_unsigned_extensions": True})`'
        )
    fields = ["", "", "", "C_STRUCT", "", "v1.2.0", platform, "4"]
    footer = b"".join(field.encode().ljust(32, b"\0") for field in fields) + bytes(256)
    file = f"{PACKAGE}.duckdb_extension"
    connection.load_extension(copy_of_module(f"{PACKAGE}_init_c_api", "duckdb", file, footer)[1])


def sqlite_extension(driver: str) -> str:
    return copy_of_module("sqlite3_extension_init", "sqlite", f"{PACKAGE}_{driver}.so")[1]


def register_in_apsw(connection: Any) -> None:
    path, before = sqlite_extension("apsw"), connection.config(LOADING, -1)
    connection.config(LOADING, 1)
    try:
        connection.load_extension(path)
    finally:
        connection.config(LOADING, before)


def register_in_sqlite3(connection: Any) -> None:
    """Many Pythons leave out `load_extension`, so this asks their SQLite itself."""
    if sys.implementation.name != "cpython":
        raise Error("`sqlite3` is reached only in CPython; use `apsw`")
    # It fails if the connection is closed, or is another thread's.
    connection.cursor().close()
    sqlite = ctypes.PyDLL(getattr(sys.modules["_sqlite3"], "__file__", None))
    if not hasattr(sqlite, "sqlite3_load_extension"):
        raise Error("this Python's SQLite cannot load extensions; use `apsw`")
    # The handle is the first field of the object.
    handle = ctypes.c_void_p.from_address(id(connection) + object.__basicsize__)
    path, message, before = sqlite_extension("sqlite3"), ctypes.c_char_p(), ctypes.c_int()
    configure = sqlite.sqlite3_db_config
    configure.argtypes = [ctypes.c_void_p, ctypes.c_int]
    configure(handle, LOADING, -1, ctypes.byref(before))
    configure(handle, LOADING, 1, None)
    status = sqlite.sqlite3_load_extension(handle, path.encode(), None, ctypes.byref(message))
    configure(handle, LOADING, before, None)
    if status:
        reason = (message.value or b"SQLite cannot load the extension").decode(errors="replace")
        sqlite.sqlite3_free(message)
        raise Error(reason)
