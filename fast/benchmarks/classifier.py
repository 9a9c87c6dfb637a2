"""Races for `OmnitronClassifier`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Race
from benchmarks.inputs import labels, table
from benchmarks.tables import read_tables
from omnitron import OmnitronClassifier
from omnitron._validation import Floats
from omnitron.losses import Costs


def logistic(solver: str = "lbfgs", centre: bool = True) -> Pipeline:
    return make_pipeline(
        StandardScaler(with_mean=centre), LogisticRegression(solver=solver, max_iter=1000)
    )


def calibrated() -> Pipeline:
    model = CalibratedClassifierCV(LogisticRegression(max_iter=1000), method="isotonic")
    return make_pipeline(StandardScaler(), model)


def fit(X: Any, y: Floats, peer_name: str, peer: Pipeline, target: float | None = None) -> Race:
    def is_right(model: OmnitronClassifier, _: Pipeline) -> bool:
        loss = log_loss(y, model.predict_proba(X))
        if len(y) < 400 * X.shape[1]:  # the peer overfits such a table, so is no yardstick
            return loss < log_loss(y, np.full(len(y), y.mean()))
        return (
            model.omnigap_ <= 1e-4
            and loss
            <= log_loss(y, logistic("newton-cholesky", centre=False).fit(X, y).predict_proba(X))
            + 1e-3
        )

    return Race(
        partial(OmnitronClassifier().fit, X, y),
        peer_name,
        partial(peer.fit, X, y),
        is_right,
        target,
    )


def predictions(X: Floats, y: Floats) -> Iterator[tuple[str, str, Race]]:
    model, peer = OmnitronClassifier().fit(X, y), logistic("newton-cholesky").fit(X, y)

    def agree(ours: Floats, theirs: Floats) -> bool:
        return np.abs(ours - theirs).mean() < 0.02  # the labels do come from a logistic model

    for rows, size, target in [(X, "10⁶ × 50", 2), (X[:1], "1 × 50", 1)]:
        calls = partial(model.predict_proba, rows), partial(peer.predict_proba, rows)
        yield "`predict_proba`", size, Race(calls[0], "logistic", calls[1], agree, target)
    act = partial(model.predict_action, X, Costs(false_negative=4))
    yield (
        "`predict_action`",
        "10⁶ × 50",
        Race(act, "logistic", lambda: peer.predict_proba(X)[:, 1] > 0.2, agree),
    )


def races(folder: str | None) -> Iterator[tuple[str, str, Race]]:
    for name, X, y in read_tables(folder) if folder else ():
        size = "{:,} × {:,}".format(*X.shape)
        yield (
            f"`fit`, {name}",
            size,
            fit(X, y, "calibrated", calibrated(), 2 if len(y) > 5000 else None),
        )
    yield "`fit`", "200 × 5", fit(*table(200, 5), "logistic", logistic())
    yield "`fit`, wide", "500 × 5,000", fit(*table(500, 5000), "logistic", logistic())
    yield "`fit`, many columns", "20,000 × 1,000", fit(*table(20_000, 1000), "logistic", logistic())
    for d in (200, 20_000):
        X = sparse.random_array((10**5, d), density=20 / d, format="csr", rng=0)
        y = labels(X @ np.random.default_rng(2).normal(size=d) / 2)
        yield "`fit`, sparse", f"10⁵ × {d:,}", fit(X, y, "logistic", logistic(centre=False))

    X, y = table(10**6, 50)
    yield "`fit`", "10⁶ × 50", fit(X, y, "calibrated", calibrated(), 10)
    for solver in ("lbfgs", "newton-cholesky"):
        yield "`fit`", "10⁶ × 50", fit(X, y, f"logistic, {solver}", logistic(solver), 2)
    peer = "logistic, newton-cholesky", logistic("newton-cholesky")
    yield "`fit`, data frame", "10⁶ × 50", fit(pd.DataFrame(np.asfortranarray(X)), y, *peer)
    yield "`fit`, float32", "10⁶ × 50", fit(X.astype(np.float32), y, *peer)
    yield from predictions(X, y)
