"""Races for the paper's functions, and for using and keeping their models."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import isotonic_regression

from benchmarks.harness import Race
from benchmarks.inputs import predictions, table, unit_ball_table
from omnitron import MultiIndexModel, Omnigap, isotron, omnigap, stochastic_omnitron
from omnitron._validation import Floats
from omnitron.links import Logistic


def isotron_steps(n: int, d: int, target: float | None) -> Race:
    X, y = unit_ball_table(n, d)
    options, n_iter = {"lipschitz": 4, "radius": 4}, 10
    w = np.random.default_rng(0).normal(size=d)

    def passes() -> None:
        for _ in range(n_iter):
            np.argsort(X @ w), X.T @ y

    def meets_its_bound(model: MultiIndexModel, _: None) -> bool:
        return omnigap(y, model.predict_heads(X), X, **options).value <= 4 / np.sqrt(n_iter)

    ours = partial(isotron, X, y, n_iter=n_iter, **options)
    return Race(ours, "`X @ w`, `argsort`, `X.T @ r`", passes, meets_its_bound, target)


def stochastic_steps(n_iter: int, lipschitz: float, radius: float, target: float | None) -> Race:
    X, y = unit_ball_table(2 * 10**4, 20)
    oracle_X, oracle_y = X[10**4 :], y[10**4 :]

    def numpy_loop() -> Floats:
        w, heads = np.zeros(20), []
        for x, label in zip(X[:n_iter], y[:n_iter], strict=True):
            index = oracle_X @ w
            order = np.argsort(index)
            knots, fit = index[order], isotonic_regression(oracle_y[order])
            heads.append((w, knots[fit.blocks[:-1]], fit.x[fit.blocks[:-1]]))
            w = w - radius / np.sqrt(n_iter) * (np.interp(x @ w, knots, fit.x) - label) * x
            w *= radius / max(np.linalg.norm(w), radius)
        return w

    def meets_its_bound(model: MultiIndexModel, _: Floats) -> bool:
        heads = model.predict_heads(oracle_X[:500])
        gap = omnigap(
            oracle_y[:500], heads, oracle_X[:500], **options, reach=radius + 1 / lipschitz
        )
        return gap.value <= 2 * radius / np.sqrt(n_iter) + 2 * (radius + 1 / lipschitz) / np.sqrt(
            500
        )

    options = {"lipschitz": lipschitz, "radius": radius}
    rows = X[:n_iter], y[:n_iter]
    ours = partial(
        stochastic_omnitron,
        *rows,
        n_iter=n_iter,
        oracle_sample=(oracle_X, oracle_y),
        shuffle=False,
        **options,
    )
    return Race(ours, "a numpy loop on SciPy's PAV", numpy_loop, meets_its_bound, target)


def audit(n: int, d: int, target: float | None) -> Race:
    X, (y, p) = table(n, d)[0], predictions(n)

    def is_attained(gap: Omnigap, _: object) -> bool:
        return np.isclose(np.mean((p - y) * (gap.link.inverse(p) - X @ gap.direction)), gap.value)

    ours = partial(omnigap, y, p, X, lipschitz=1, radius=1)
    return Race(
        ours,
        "`argsort`, two passes",
        lambda: (np.argsort(p), X @ X[0], X.T @ p),
        is_attained,
        target,
    )


def model_races(folder: Path) -> Iterator[tuple[str, str, Race]]:
    X, y = unit_ball_table(10**4, 20)
    model = isotron(X, y, lipschitz=4, radius=4, n_iter=1000)
    heads = [(w, link.knots, link.values) for w, link in zip(model.coef, model.links, strict=True)]
    inverse = model.acting_link(Logistic()).inverse

    def each_head(rows: Floats) -> Floats:
        return np.array([np.interp(rows @ w, knots, values) for w, knots, values in heads]).T

    for rows, size in [(X[:1], "1 × 1,000 heads"), (X, "10⁴ × 1,000 heads")]:
        for name, ours, peer in [
            ("predict_heads", model.predict_heads, each_head),
            ("predict_mean", model.predict_mean, lambda rows: each_head(rows).mean(axis=1)),
            (
                "predict_action",
                partial(model.predict_action, loss=Logistic()),
                lambda rows: inverse(each_head(rows)).mean(axis=1),
            ),
        ]:
            yield (
                f"`{name}`",
                size,
                Race(
                    partial(ours, rows),
                    "`np.interp` for each head",
                    partial(peer, rows),
                    np.allclose,
                ),
            )

    def savez() -> None:
        with (folder / "arrays").open("wb") as file:
            np.savez(file, model.coef, model.links.knots, model.links.values, model.links.starts)
            file.flush()
            os.fsync(file.fileno())

    def is_whole(loaded: MultiIndexModel, _: object) -> bool:
        return np.array_equal(loaded.predict_heads(X[:50]), model.predict_heads(X[:50]))

    save, load = (
        partial(model.save, folder / "model"),
        partial(MultiIndexModel.load, folder / "model"),
    )
    save(), savez()
    yield (
        "`save`",
        "1,000 heads",
        Race(save, "`np.savez`, `fsync`", savez, lambda *_: is_whole(load(), None)),
    )
    yield (
        "`load`",
        "1,000 heads",
        Race(load, "`np.load`", lambda: dict(np.load(folder / "arrays")), is_whole),
    )


def importing(statement: str, peer: str) -> Race:
    def python(code: str) -> int:
        return subprocess.run([sys.executable, "-c", code], check=False).returncode

    return Race(
        partial(python, statement), f"`{peer}`", partial(python, peer), lambda ours, _: ours == 0
    )


def races() -> Iterator[tuple[str, str, Race]]:
    yield "`isotron`, 10 steps", "10³ × 10", isotron_steps(10**3, 10, None)
    yield "`isotron`, 10 steps", "10⁶ × 50", isotron_steps(10**6, 50, 1 / 1.5)
    yield "`omnigap`", "10⁶ × 50", audit(10**6, 50, 1 / 1.5)
    yield "`omnigap`", "10³ × 10", audit(10**3, 10, None)
    yield (
        "`stochastic_omnitron`, 10⁴ steps, β = R = 1",
        "10⁴ × 20",
        stochastic_steps(10**4, 1, 1, 1),
    )
    yield (
        "`stochastic_omnitron`, 10⁴ steps, β = R = 4",
        "10⁴ × 20",
        stochastic_steps(10**4, 4, 4, 1),
    )
    with tempfile.TemporaryDirectory() as folder:
        yield from model_races(Path(folder))
    yield "`import omnitron`", "", importing("import omnitron", "import numpy")
    estimator = "from omnitron import OmnitronClassifier"
    yield "importing the classifier", "", importing(estimator, "import sklearn.linear_model")
