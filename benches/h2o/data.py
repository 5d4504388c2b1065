"""The H2O group-by table."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sides import FOLDER

ROWS = 10_000_000
BATCH_ROWS = 1 << 17
GROUPS = {"id1": 100, "id2": 100, "id3": 100_000, "id4": 100, "id5": 100, "id6": 100_000}
DIGITS = {"id1": 3, "id2": 3, "id3": 10}


def key_column(name: str, random: np.random.Generator) -> pa.Array:
    numbers, digits = range(1, GROUPS[name] + 1), DIGITS.get(name)
    keys = (
        pa.array([f"id{n:0{digits}}" for n in numbers]) if digits else pa.array(numbers, pa.int32())
    )
    return keys.take(random.integers(0, len(keys), ROWS))


def table() -> pa.Table:
    random = np.random.default_rng(108)
    columns = {name: key_column(name, random) for name in GROUPS} | {
        "v1": pa.array(random.integers(1, 6, ROWS), pa.int32()),
        "v2": pa.array(random.integers(1, 16, ROWS), pa.int32()),
        "v3": pa.array(random.uniform(0, 100, ROWS).round(6)),
    }
    return pa.table(columns)


def file(extension: str = "arrow", copies: int = 1) -> str:
    """Makes the file, unless it is there."""
    path = FOLDER / f"h2o-{copies}.{extension}"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        rows, partial = table(), path.with_suffix(".partial")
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
