"""One aggregate from one wheel, in five engines."""

import sqlite3

import duckdb
import my_aggregates as my
import pandas as pd
import polars as pl
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

sales = pd.DataFrame({"shop": ["a", "b", "a"], "amount": [1.0, 2.0, 4.0]})
SQL = "SELECT average(amount) FROM sales GROUP BY shop ORDER BY shop"

means = my.aggregate(sales.groupby("shop"), mean=my.average("amount"))
print("pandas", means["mean"].tolist())

frame = pl.DataFrame(sales).group_by("shop").agg(my.average(pl.col("amount")))
print("Polars", frame.sort("shop")["amount"].to_list())

duck = duckdb.connect(config={"allow_unsigned_extensions": True})
my.register(duck)
print("DuckDB", [mean for (mean,) in duck.sql(SQL).fetchall()])

lite = sqlite3.connect(":memory:")
sales.to_sql("sales", lite)
my.register(lite)
print("SQLite", [mean for (mean,) in lite.execute(SQL)])

spark = SparkSession.builder.config("spark.ui.enabled", False).getOrCreate()
rows = spark.createDataFrame(sales).groupBy("shop").agg(my.average(F.col("amount")))
print("Spark", [mean for _, mean in rows.sort("shop").collect()])
