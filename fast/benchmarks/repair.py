"""Races for the learners of multicalibration, each beside one of scikit-learn's boosted models."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.preprocessing import scale

from benchmarks.harness import Race
from benchmarks.inputs import labels, table
from benchmarks.tables import read_tables
from omnitron import (
    CalibratedMultiaccurateClassifier,
    MulticalibratedClassifier,
    MulticalibratedRegressor,
    metrics,
)
from omnitron._validation import Floats
from omnitron.losses import Costs, Pinball
from omnitron.multicalibration import Linear, Partition, Stumps, multicalibrate

CLASSIFIER, REGRESSOR = "`HistGradientBoostingClassifier`", "`HistGradientBoostingRegressor`"
SMALL, LARGE = "10³ × 20", "50,000 × 20"


def boosted(X: Floats, y: Floats) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(random_state=0).fit(X, y)


def signal(n: int) -> tuple[Floats, Floats, Floats]:
    """Columns, a linear index, and an interaction that a linear model misses."""
    X = table(n, 20)[0]
    Z = scale(X)
    return X, Z[:, 0] - Z[:, 5] + Z[:, 10] / 2, 1.5 * ((Z[:, 15] > 0) & (Z[:, 19] < 0.5))


def repair(X: Floats, y: Floats, scores: Floats, target: float | None) -> Race:
    def is_no_worse(model: MulticalibratedClassifier, _: object) -> bool:
        return log_loss(y, model.predict_proba(X, scores=scores)) <= log_loss(y, scores) + 1e-9

    ours = partial(MulticalibratedClassifier().fit, X, y, scores=scores)
    return Race(ours, CLASSIFIER, partial(boosted, X, y), is_no_worse, target)


def classifier_races(n: int, size: str) -> Iterator[tuple[str, str, Race]]:
    X, index, missed = signal(n)
    y, scores = labels(index + missed), expit(index)
    race = repair(X, y, scores, None)
    yield "`MulticalibratedClassifier.fit`", size, race
    if size == SMALL:
        return
    model, peer = cache(race.ours), cache(race.peer)  # fitted by the call that is not timed

    def agree(ours: Floats, theirs: Floats) -> bool:
        return np.abs(ours - theirs).mean() < 0.1  # the unrepaired scores are off by 0.11

    for rows, count in [(slice(1), "1 × 20"), (slice(None), size)]:
        yield (
            "`MulticalibratedClassifier.predict_proba`",
            count,
            Race(
                lambda rows=rows: model().predict_proba(X[rows], scores=scores[rows]),
                CLASSIFIER,
                lambda rows=rows: peer().predict_proba(X[rows]),
                agree,
            ),
        )
    yield (
        "`MulticalibratedClassifier.predict_action`",
        size,
        Race(
            lambda: model().predict_action(X, Costs(false_negative=4), scores=scores),
            CLASSIFIER,
            lambda: peer().predict_proba(X)[:, 1] > 0.2,
            agree,
        ),
    )


def regressor_races(n: int, size: str) -> Iterator[tuple[str, str, Race]]:
    X, index, missed = signal(n)
    noise = (1 + missed) * np.random.default_rng(2).normal(size=n)
    y = index + noise

    def finds_the_mean(ours: Floats, theirs: Floats) -> bool:
        """To within 2% of the peer's squared error, on new labels for the same rows."""
        errors = [mean_squared_error(index, each) + noise.var() for each in (ours, theirs)]
        return errors[0] <= 1.02 * errors[1]

    race = Race(
        partial(MulticalibratedRegressor().fit, X, y),
        REGRESSOR,
        partial(HistGradientBoostingRegressor(random_state=0).fit, X, y),
        lambda *models: finds_the_mean(*(model.predict(X) for model in models)),
    )
    yield "`MulticalibratedRegressor.fit`", size, race
    if size == SMALL:
        return
    model, peer = cache(race.ours), cache(race.peer)
    calls = lambda: model().predict(X), lambda: peer().predict(X)
    yield (
        "`MulticalibratedRegressor.predict`",
        size,
        Race(calls[0], REGRESSOR, calls[1], finds_the_mean),
    )
    yield (
        "`MulticalibratedRegressor.predict_action`",
        size,
        Race(
            lambda: model().predict_action(X, Pinball(0.9)),
            REGRESSOR,
            calls[1],
            lambda upper, _: abs(np.mean(y <= upper) - 0.9) < 0.01,
        ),
    )


def partition_races(n: int, size: str) -> Iterator[tuple[str, str, Race]]:
    X, y = table(n, 20)
    tests, peer = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1, partial(boosted, X, y)
    alpha = 0.5 / np.sqrt(n)

    def is_multiaccurate(p: Floats) -> bool:
        return metrics.multiaccuracy_error(y, p, tests) <= alpha + alpha**2

    def is_multicalibrated(tests: Any, partition: Partition, _: object) -> bool:
        error = metrics.multicalibration_error(y, partition.predict(X), tests, None)
        return error <= partition.alpha + 1e-12 and partition.alpha <= 0.01

    for learner, covered in [(Linear(), tests), (Stumps(), np.median(X, axis=0) < X)]:
        yield (
            f"`multicalibrate`, `{type(learner).__name__}`",
            size,
            Race(
                partial(multicalibrate, X, y, learner),
                CLASSIFIER,
                peer,
                partial(is_multicalibrated, covered),
            ),
        )
    fit = partial(CalibratedMultiaccurateClassifier().fit, X, y)
    yield (
        "`CalibratedMultiaccurateClassifier.fit`",
        size,
        Race(fit, CLASSIFIER, peer, lambda ours, _: is_multiaccurate(ours.predict_proba(X)[:, 1])),
    )
    if size == LARGE:
        model, trees = cache(fit), cache(peer)
        yield (
            "`CalibratedMultiaccurateClassifier.predict_proba`",
            size,
            Race(
                lambda: model().predict_proba(X),
                CLASSIFIER,
                lambda: trees().predict_proba(X),
                lambda ours, _: is_multiaccurate(ours[:, 1]),
            ),
        )


def races(folder: str | None) -> Iterator[tuple[str, str, Race]]:
    for name, X, y in read_tables(folder) if folder else ():
        # The scores come from a logistic model of one half of the rows; the other is repaired.
        old, new = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
        Z = scale(X)
        scores = LogisticRegression(max_iter=1000).fit(Z[old], y[old]).predict_proba(Z[new])[:, 1]
        yield (
            f"`MulticalibratedClassifier.fit`, {name}",
            f"{len(new):,} × {X.shape[1]:,}",
            repair(X[new], y[new], scores, 1 / 1.5),
        )
    for section in (classifier_races, regressor_races, partition_races):
        yield from section(10**3, SMALL)
        yield from section(50_000, LARGE)
