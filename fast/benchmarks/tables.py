"""Real tables, read from a folder of CSV files: a header row, and the label last."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from omnitron._validation import Floats


def read_tables(folder: str | Path) -> Iterator[tuple[str, Floats, Floats]]:
    """Each table's name, its columns with text one-hot encoded, and its labels as 0 and 1."""
    paths = sorted(Path(folder).glob("*.csv*"))
    if not paths:
        raise SystemExit(f"{folder} holds no CSV file")
    for path in paths:
        table = pd.read_csv(path)
        X = pd.get_dummies(table.iloc[:, :-1]).to_numpy(dtype=np.float64)
        y = np.unique(table.iloc[:, -1], return_inverse=True)[1]
        yield path.name.partition(".")[0], np.ascontiguousarray(X), y.astype(np.float64)
