"""TPC-H's `lineitem`, and a skewed table of page views in the shape of ClickBench's."""

import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from sides import FOLDER

HITS = 5_000_000
BROWSERS = ["Chrome", "Safari", "Edge", "Firefox", "Samsung Internet", "Opera", "Yandex"]


def hits(rows: int) -> pa.Table:
    random = np.random.default_rng(7)

    def skewed(count: int) -> pa.Array:
        weights = 1 / np.arange(1, count + 1)
        return pa.array(
            random.permutation(count)[random.choice(count, rows, p=weights / weights.sum())]
        )

    def unless(share: float, column: pa.Array) -> pa.Array:
        return pc.if_else(random.random(rows) < share, None, column)

    def sparse(count: int) -> pa.Array:
        return pa.array(random.integers(0, 2**62, count))

    urls = [
        f"https://shop{own % 977}.example.org/catalog/{own:x}/{'reviews/' * (own % 9)}?from=search"
        for own in sparse(rows // 5).to_pylist()
    ]
    ticks = 1_700_000_000_000_000 + np.cumsum(random.integers(1, 500_000, rows))
    columns = {
        "id": sparse(rows),
        "seen": pa.array(ticks, pa.timestamp("us")),
        "visitor": sparse(rows // 5).take(skewed(rows // 5)),
        "url": pa.array(urls).take(skewed(len(urls))),
        "phrase": unless(
            0.85, pa.array(f"how to fix {n}" for n in range(rows // 50)).take(skewed(rows // 50))
        ),
        "browser": pa.array(BROWSERS).take(skewed(len(BROWSERS))),
        "region": skewed(5000).cast(pa.int32()),
        "page": pa.array(random.integers(0, rows // 50, rows), pa.int32()),
        "address": pa.array(random.integers(0, rows // 5, rows)),
        "is_mobile": pa.array(random.random(rows) < 0.4),
        "millis": unless(0.1, pa.array(random.lognormal(6, 1, rows).astype(np.int32))),
        "score": pa.array(random.random(rows)),
    }
    return pa.table(columns)


def file(table: str, scale: float) -> Path:
    """Makes the file, unless it is there. Scale 1 has 6 million line items, and 5 of hits."""
    path = FOLDER / f"scale-{scale}" / f"{table}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if table == "hits":
            pyarrow.parquet.write_table(hits(int(HITS * scale)), path.with_suffix(".partial"))
            path.with_suffix(".partial").rename(path)
        else:
            options = ["parquet", f"--scale-factor={scale}", f"--tables={table}"]
            subprocess.run(["tpchgen-cli", *options, f"--output-dir={path.parent}"], check=True)
    return path
