"""Seeded tables, and the forms in which users hold them."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.special import expit


def logistic_table(n, d, seed=0, signal=2.0):
    """Normal features, and labels from a logistic model whose logit has sd about `signal`."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    logit = X @ random.normal(size=d) * signal / np.sqrt(d) - 0.5
    return X, (random.random(n) < expit(logit)).astype(float)


def unit_ball_table(n, d, seed=0):
    X, y = logistic_table(n, d, seed)
    return X / np.linalg.norm(X, axis=1).max(), y


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    shifted = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[...] = X
    return shifted


# Each keeps small whole numbers exactly.
array_forms = {
    "list": np.ndarray.tolist,
    "integers": lambda X: X.astype(np.int16),
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: X.astype(object),
    "strided": lambda X: np.repeat(X, 2, axis=-1)[..., ::2],
    "reversed": lambda X: np.flip(np.flip(X).copy()),
    "read-only": read_only,
    "unaligned": unaligned,
}
forms_of = array_forms | {
    "column-major": np.asfortranarray,
    "column-major float32": lambda X: np.asfortranarray(X, np.float32),
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "csr": sparse.csr_array,
    "csc matrix": sparse.csc_matrix,
    "coo integers": lambda X: sparse.coo_array(X.astype(int)),
}
