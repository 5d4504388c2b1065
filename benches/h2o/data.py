"""The H2O group-by table, and the same table with other kinds of keys."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

ROWS = 10_000_000
BATCH_ROWS = 1 << 17
GROUPS = {"id1": 100, "id2": 100, "id3": 100_000, "id4": 100, "id5": 100, "id6": 100_000}
DIGITS = {"id1": 3, "id2": 3, "id3": 10}
VARIANTS = ["nulls", "sorted", "zipf", "sparse", "long", "dictionary"]


def key_column(name: str, variant: str, random: np.random.Generator) -> pa.Array:
    count = GROUPS[name]
    if variant == "zipf":
        weights = 1 / np.arange(1, count + 1)
        ids = random.permutation(count)[random.choice(count, ROWS, p=weights / weights.sum())]
    else:
        ids = random.integers(0, count, ROWS)
    ids = pa.array(np.sort(ids) if variant == "sorted" else ids, pa.int32())
    if variant == "sparse":
        return pa.array(random.integers(-(2**63), 2**63, count)).take(ids)
    digits = 38 if variant == "long" else DIGITS.get(name, 10 if variant == "dictionary" else 0)
    numbers = range(1, count + 1)
    keys = (
        pa.array([f"id{n:0{digits}}" for n in numbers]) if digits else pa.array(numbers, pa.int32())
    )
    return pa.DictionaryArray.from_arrays(ids, keys) if variant == "dictionary" else keys.take(ids)


def table(variant: str) -> pa.Table:
    random = np.random.default_rng(108)
    keys = GROUPS if variant in ("plain", "everyday") else ["id1", "id3", "id6"]
    columns = {name: key_column(name, variant, random) for name in keys} | {
        "v1": pa.array(random.integers(1, 6, ROWS), pa.int32()),
        "v2": pa.array(random.integers(1, 16, ROWS), pa.int32()),
        "v3": pa.array(random.uniform(0, 100, ROWS).round(6)),
    }
    if variant == "everyday":
        ticks = 1_700_000_000_000_000 + np.cumsum(random.integers(1, 2_000_000, ROWS))
        cents = pa.array(random.integers(0, 100_000, ROWS) / 100)
        columns |= {
            "visitor": pa.array(random.integers(0, 2**62, 2_000_000)).take(
                random.integers(0, 2_000_000, ROWS)
            ),
            "ts": pa.array(ticks, pa.timestamp("us")),
            "price": cents.cast(pa.decimal128(12, 2)),
            "second": pa.array(ticks // 1_000_000),
        }
        step = random.integers(0, 8, ROWS)
        columns |= {name: pa.array(step == at) for at, name in enumerate(["view", "cart", "buy"])}
    if variant == "nulls":
        for name, column in columns.items():
            columns[name] = column.take(pa.array(np.arange(ROWS), mask=random.random(ROWS) < 0.05))
    return pa.table(columns)


def file(folder: Path, variant: str, extension: str = "arrow", copies: int = 1) -> str:
    """Makes the file, unless it is there."""
    path = folder / f"{variant}-{copies}.{extension}"
    if not path.exists():
        rows, partial = table(variant), path.with_suffix(".partial")
        if extension == "csv":
            options = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(rows, partial, options)
        elif extension == "parquet":
            pyarrow.parquet.write_table(pa.concat_tables([rows] * copies), partial)
        else:
            with pa.ipc.new_file(partial, rows.schema) as writer:
                writer.write_table(rows, BATCH_ROWS)
        partial.rename(path)
    return str(path)
