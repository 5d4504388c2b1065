"""The jar for a running Spark: the wheel's own, or that with classes that are compiled here.

Catalyst changes between minor versions, and Scala between 2.12 and 2.13. But every Spark has the
Scala compiler, and the jar has its sources.
"""

import atexit
import os
import re
import shutil
import subprocess
from contextlib import suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from zipfile import ZipFile

from .native import Error, module

PACKAGE = module.__name__.rpartition(".")[2]
PROPERTIES = f"{PACKAGE}/build.properties"
MADE: dict[str, Path] = {}


def shipped() -> Path:
    return Path(module.__file__ or "").with_name(f"{PACKAGE}.jar")


def jar_for(spark: Any) -> Path:
    if not shipped().exists():
        raise Error("this wheel has no jar for Spark; build it with the crate's feature `spark`")
    if not re.match(r"3\.5\.|4\.", spark.version):
        raise Error(f"{PACKAGE} needs Spark 3.5 or 4, and this is {spark.version}")
    versions = spark.version, spark._jvm.scala.util.Properties.versionNumberString()
    line = "spark={} on Scala {}\n".format(*(".".join(own.split(".")[:2]) for own in versions))
    with ZipFile(shipped()) as jar:
        properties = jar.read(PROPERTIES).decode()
        if line in properties:
            return shipped()
        if line not in MADE:
            MADE[line] = with_classes(
                jar, classes(jar, spark), re.sub("spark=.*\n", line, properties)
            )
    return MADE[line]


def scratch_folder() -> Path:
    """Executors fetch a jar for as long as the program runs."""
    folder = mkdtemp(prefix="udaf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def with_classes(jar: ZipFile, compiled: Path, properties: str) -> Path:
    path = Path(shutil.copy(compiled, scratch_folder() / f"{PACKAGE}.jar"))
    with ZipFile(path, "a") as whole:
        whole.writestr(PROPERTIES, properties)
        library = f"{PACKAGE}/{re.findall('library=(.*)', properties)[0]}"
        whole.writestr(library, jar.read(library))
    return path


def cache_folder() -> Path:
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "udaf")
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    # A cluster's user may have no home.
    return scratch_folder()


def classes(jar: ZipFile, spark: Any) -> Path:
    """A jar of them, which is kept for later programs."""
    system = spark._jvm.java.lang.System
    java = Path(system.getProperty("java.home"), "bin", "java")
    class_path = system.getProperty("java.class.path")
    sources = {
        PurePosixPath(name): jar.read(name)
        for name in sorted(jar.namelist())
        if re.fullmatch(rf"{PACKAGE}/sources/(fast/|{spark.version[0]}/)?\w+\.scala", name)
    }
    key = sha256(b"".join([f"{spark.version} {class_path}".encode(), *sources.values()]))
    path = cache_folder() / f"{PACKAGE}-{key.hexdigest()[:16]}.jar"
    if path.exists():
        return path
    with TemporaryDirectory(dir=path.parent) as work:
        for name, text in sources.items():
            Path(work, name.name).write_bytes(text)
        command = [str(java), "-XX:TieredStopAtLevel=1", "scala.tools.nsc.Main", "-usejavacp"]
        # A vendor's Spark may lack what only the fast path needs. The jar then says so itself.
        for chosen in sources, [name for name in sources if name.parent.name != "fast"]:
            outcome = subprocess.run(
                [*command, "-nowarn", "-d", "classes.jar", *(name.name for name in chosen)],
                cwd=work,
                env=os.environ | {"CLASSPATH": absolute(class_path, system)},
                capture_output=True,
                text=True,
            )
            if outcome.returncode == 0:
                return Path(work, "classes.jar").replace(path)
            # It may have been killed, and its fault must not be kept as this Spark's.
            if not re.search(r"\.scala:\d+: error", outcome.stdout + outcome.stderr):
                break
    complaint = (outcome.stdout + outcome.stderr).strip().partition("\n")[0]
    raise Error(f"{PACKAGE} cannot be compiled for this Spark: {complaint}")


def absolute(class_path: str, system: Any) -> str:
    start = system.getProperty("user.dir")
    return os.pathsep.join(os.path.join(start, own) for own in class_path.split(os.pathsep))
