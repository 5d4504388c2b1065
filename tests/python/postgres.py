"""A PostgreSQL server of our own, on a private socket, with extensions that it alone sees."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg


def setting(name):
    program = os.environ.get("PG_CONFIG", "pg_config")
    return Path(subprocess.check_output([program, f"--{name}"], text=True).strip())


@contextlib.contextmanager
def server(*extensions):
    """Each is a folder from `udaf build postgres`. It gives a function that connects.

    That has the server's folders as its attributes `libraries` and `scripts`.
    """
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as root:
        # It finds its libraries and scripts from its own path, so a copy of it has its own.
        programs, libraries, shared = (
            shutil.copytree(own, root / own.relative_to("/"), dirs_exist_ok=True, ignore=unneeded)
            for own in map(setting, ["bindir", "pkglibdir", "sharedir"])
        )
        for file in (file for folder in extensions for file in Path(folder).iterdir()):
            shutil.copy(file, shared / "extension" if file.suffix in TEXTS else libraries)
        if user:
            shutil.chown(root, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata", f"{root}/data", *arguments]
            subprocess.run(command, user=user, cwd=root, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "-Atrust", "-Uudaf")
        options = f"-k {root} -c listen_addresses= -c fsync=off -c jit=off -c timezone=UTC"
        # conda-forge's build does not look beside itself, and from 18 on it can be told to.
        if int(re.findall(r"\d+", str(setting("version")))[0]) >= 18:
            options += f" -c extension_control_path={shared} -c dynamic_library_path={libraries}"
        run("pg_ctl", "start", "--log", f"{root}/log", "--options", options)
        settings = {"host": root, "user": "udaf", "dbname": "postgres", "prepare_threshold": None}
        connect = functools.partial(psycopg.connect, autocommit=True, **settings)
        connect.libraries, connect.scripts = libraries, shared / "extension"
        try:
            yield connect
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


TEXTS = ".control", ".sql"
unneeded = shutil.ignore_patterns("bitcode", "man")
