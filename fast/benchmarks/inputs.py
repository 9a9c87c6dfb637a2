"""Seeded inputs."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.special import expit

from omnitron._validation import Floats


def labels(logits: Floats) -> Floats:
    return (np.random.default_rng(1).random(len(logits)) < expit(logits)).astype(float)


def sorted_index(n: int) -> Floats:
    return np.sort(np.random.default_rng(0).normal(size=n))


@lru_cache(maxsize=1)
def table(n: int, d: int) -> tuple[Floats, Floats]:
    """Columns in unequal units, neighbours correlated at 0.8, and labels from a logistic model."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d))
    mixing = np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))).T
    for start in range(0, n, 10**5):
        X[start : start + 10**5] = X[start : start + 10**5] @ mixing
    index = X @ random.normal(size=d)
    X *= random.lognormal(size=d)
    return X, labels(2 * index / index.std() - 0.5)


def unit_ball_table(n: int, d: int) -> tuple[Floats, Floats]:
    X, y = table(n, d)
    return X / np.sqrt(np.einsum("ij,ij->i", X, X).max()), y


def predictions(n: int) -> tuple[Floats, Floats]:
    """Labels, and predictions that are slightly overconfident."""
    logits = np.random.default_rng(0).normal(size=n) - 0.7
    return labels(0.9 * logits), expit(logits)
