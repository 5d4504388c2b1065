"""The functions inside Spark's JVM, from the jar that the wheel carries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from .calls import Call
from .native import Error, engine, module
from .sources import is_a

PACKAGE = module.__name__.rpartition(".")[2]
# `aggregate` and Columns also serve a registry that has some of Spark's own names.
PRIVATE_PREFIX = f"udaf_{PACKAGE}_"
PREFIX_ATTRIBUTE = f"_{PRIVATE_PREFIX}prefix"
ADDED: set[str] = set()
GROWING_LOADER = "org.apache.spark.util.MutableURLClassLoader"


def is_session(target: Any) -> bool:
    modules = "pyspark.sql.session", "pyspark.sql.connect.session"
    return any(is_a(target, name, "SparkSession") for name in modules)


def is_column(operand: Any) -> bool:
    return is_a(operand, "pyspark.sql.column", "Column")


def jar() -> Path:
    return Path(module.__file__ or "").with_name(f"{PACKAGE}.jar")


def register(spark: Any, prefix: str = "") -> None:
    if is_a(spark, "pyspark.sql.connect.session", "SparkSession"):
        return check_server(spark)
    from py4j.java_gateway import is_instance_of
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    session, name = spark._jsparkSession, f"{PACKAGE}.Functions$"
    loader = session.sharedState().jarClassLoader()
    found, context = loader.getResource(f"{PACKAGE}/build.properties"), spark.sparkContext._jsc.sc()
    # A jar that Spark was started with is not added again. The driver keeps one that we added even
    # after its context has stopped, but the next context's executors lack it.
    is_shipped = f"/{PACKAGE}.jar" in context.listJars().toString()
    if found is None or (jar().as_uri() in ADDED and not is_shipped):
        ADDED.add(jar().as_uri())
        if not jar().exists():
            raise Error("this wheel has no jar for Spark; build it with `udaf build python`")
        session.sessionState().resourceLoader().addJar(jar().as_uri())
        # The driver reads the buffers of `observe` through the loader that it was started with.
        if is_instance_of(spark.sparkContext._gateway, loader.getParent(), GROWING_LOADER):
            loader.getParent().addURL(spark._jvm.java.net.URL(jar().as_uri()))
    try:
        loader.loadClass(name).getField("MODULE$").get(None).register(session, prefix)
    except PySparkException as cause:
        raise Error(str(cause)) from None
    except Py4JJavaError as cause:
        raise Error(cause.java_exception.getMessage()) from None
    setattr(spark, PREFIX_ATTRIBUTE, prefix)


def check_server(spark: Any) -> None:
    for name in engine.names()[:1]:
        found = spark.catalog.functionExists(name) and spark.catalog.getFunction(name).className
        if not str(found).startswith(f"{PACKAGE}."):
            raise Error(
                f"this Spark Connect server lacks {PACKAGE}, and a client cannot add it; start the "
                f"server with `--jars {jar()}` and `spark.sql.extensions={PACKAGE}.Extensions`"
            )
    setattr(spark, PREFIX_ATTRIBUTE, "")


def prefix_in(spark: Any) -> str:
    """What the functions' names start with in a session, which is given them if it has none."""
    if not hasattr(spark, PREFIX_ATTRIBUTE):
        register(spark, PRIVATE_PREFIX)
    return str(getattr(spark, PREFIX_ATTRIBUTE))


def column(name: str, columns: Sequence[Any], constants: Sequence[Any]) -> Any:
    """A name among the columns is a column's. A Column among the constants is left as it is."""
    from pyspark.sql import SparkSession, functions, types
    from pyspark.sql.pandas.types import from_arrow_type

    def literal(value: Any) -> Any:
        if isinstance(value, pa.DataType):
            value = from_arrow_type(value, prefer_timestamp_ntz=True)
        if isinstance(value, types.DataType):
            return functions.lit(None).cast(value)
        return functions.lit(value.as_py() if isinstance(value, pa.Scalar) else value)

    name = prefix_in(SparkSession.active()) + name
    return functions.call_function(name, *columns, *map(literal, constants))


def aggregate(rows: Any, names: Sequence[str], keys: Sequence[str], calls: Sequence[Call]) -> Any:
    """The result, or None if the JVM cannot give it. The columns of `rows` have these names."""
    from pyspark.errors import AnalysisException
    from pyspark.sql.pandas.types import from_arrow_type

    columns, values = dict(zip(names, rows.columns, strict=True)), []

    def literal(constant: pa.Array) -> str:
        if constant.null_count:
            own = from_arrow_type(constant.type, prefer_timestamp_ntz=True)
            return f"CAST(NULL AS {own.simpleString()})"
        if not isinstance(constant[0].as_py(), int | float | str):
            raise TypeError("Spark may give it another type")
        values.append(constant[0].as_py())
        return "?"

    def text(call: Call) -> str:
        operands = [
            *map(columns.__getitem__, call.columns),
            *(literal(c[0]) for c in call.constants),
        ]
        order = ", ".join(columns[name] + " DESC" * descending for name, descending in call.order)
        order *= any(own.ordered for own in engine.overloads(call.function))
        conditions = " AND ".join(map(columns.__getitem__, call.conditions))
        return (
            f"`{prefix}{call.function}`({'DISTINCT ' * call.is_distinct}{', '.join(operands)})"
            + (order and f" WITHIN GROUP (ORDER BY {order})")
            + (conditions and f" FILTER (WHERE {conditions})")
        )

    try:
        prefix, by = prefix_in(rows.sparkSession), [columns[key] for key in keys]
        query = f"SELECT {', '.join([*by, *map(text, calls)])} FROM {{rows}}"
        query += f" GROUP BY {', '.join(by)}" if by else ""
        return rows.sparkSession.sql(query, args=values, rows=rows)
    except (Error, TypeError, AnalysisException):
        return None
