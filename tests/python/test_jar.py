"""The jar in a JVM of its own, as Scala and Spark Connect use it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import cases
import conformance
import pyspark
import pytest

JAR = Path(conformance.__file__).with_name("conformance.jar")
SPARK = str(Path(pyspark.__file__).parent / "jars/*")
SETTINGS = {
    "spark.sql.extensions": "conformance.Extensions",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
}


@pytest.fixture(scope="module")
def submit(java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scala")
    source = cases.ROOT / "engines/spark/examples/EmployeeAverage.scala"
    compiler = [java, "-cp", SPARK, "scala.tools.nsc.Main", "-usejavacp", "-Werror"]
    subprocess.run([*compiler, "-d", folder / "program.jar", source], check=True)

    def run(jar):
        command = [Path(sys.executable).with_name("spark-submit"), "--jars", jar]
        command += [part for pair in SETTINGS.items() for part in ("--conf", "=".join(pair))]
        command += [
            "--class",
            "EmployeeAverage",
            "program.jar",
            cases.ROOT / "examples/data/employ.txt",
        ]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    return run


def test_the_employee_program_in_scala(submit):
    outcome = submit(JAR)
    assert "+-----------+\n|aver_salary|\n+-----------+\n|     3750.0|\n" in outcome.stdout, (
        outcome.stderr
    )
    assert outcome.stdout.count("|Michael|  3000|") == 2


def test_another_version_of_spark_is_refused_by_name(submit, tmp_path):
    with zipfile.ZipFile(JAR) as old, zipfile.ZipFile(tmp_path / "other.jar", "w") as new:
        for name in old.namelist():
            if name.endswith(".class"):
                new.writestr(name, old.read(name))
        properties = old.read("conformance/build.properties").decode()
        new.writestr(
            "conformance/build.properties", properties.replace(pyspark.__version__, "4.0.1")
        )
    words = f"conformance was built for Spark 4.0.1, but this is Spark {pyspark.__version__}"
    assert words in submit(tmp_path / "other.jar").stderr


def test_spark_connect(java, tmp_path):
    settings = SETTINGS | {
        "spark.jars": str(JAR),
        "spark.connect.grpc.binding.address": "127.0.0.1",
    }
    script = f"""
import conformance, my_aggregates
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.remote("local[1]").config(map={settings}).getOrCreate()
conformance.register(spark)
print(spark.range(5).agg(conformance.u_median(F.col("id")), F.expr("u_sum(id)")).first()[:])
print(my_aggregates.aggregate(spark.range(5), my_aggregates.average("id")).first()[:])
try:
    my_aggregates.register(spark)
except my_aggregates.Error as error:
    print(error)
spark.stop()
"""
    environment = {key: value for key, value in os.environ.items() if "PYSPARK_GATEWAY" not in key}
    outcome = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    expected = "(2.0, 10)\n(2.0,)\nthis Spark Connect server lacks my_aggregates"
    assert expected in outcome.stdout, outcome.stderr
