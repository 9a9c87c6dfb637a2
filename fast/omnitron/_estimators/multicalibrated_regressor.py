"""`MulticalibratedRegressor`: one fit, then the mean, any quantile or any other loss's action."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from omnitron._estimators._columns import Bins, Coder, Codes, ColumnReader, Table
from omnitron._estimators._folds import LEAST_FOR_TREES, deal
from omnitron._estimators._label_cells import assign, distribution, find_cuts, standardise
from omnitron._estimators._trees import bins_for, threads_for
from omnitron._validation import Floats, as_vector, as_weights, require_present
from omnitron.losses import Actions, Loss, Squared, as_loss

_MANY_ROWS = 20_000  # from here on, two folds and fewer pauses to check on them are enough
_MAX_TREES = 300
_LAST_TREES, _LEAST_GAIN = 10, 0.002


class MulticalibratedRegressor(RegressorMixin, BaseEstimator):
    """Sort rows into cells that each keep a distribution of real labels, and act on any loss.

    Histogram trees predict the label's mean and spread, stopping on held-out rows. Cells are then
    cut on those two predictions and on the columns of `X`, until within each cell no threshold on
    any of them changes the distribution of labels by more than chance would: multicalibration for
    decision stumps and the tests `y ≤ t`, down to sampling noise. Each training row is placed by
    trees that have not seen it, so a cell's distribution is as wide as new rows will find it.

    Its quality is measured and not proved. `X` may hold text and missing values.

    Parameters
    ----------
    random_state : int, RandomState or None
        Chooses the held-out rows.

    Attributes
    ----------
    distributions_ : for each cell, its labels in increasing order and their probabilities.
    """

    def __init__(self, *, random_state: int | np.random.RandomState | None = 0) -> None:
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the cells and their distributions. No loss is needed yet."""
        table = Table(X)
        require_present(y, "y")
        labels = as_vector(validate_data(self, y=y), "y", table.n_rows)
        validate_data(self, table.data, y, skip_check_array=True)
        weights = as_weights(sample_weight, table.n_rows)
        seed = check_random_state(self.random_state).randint(2**31 - 1)

        self._reader = ColumnReader.fit(table, list(range(table.n_columns)))
        numbers = self._reader(table)
        rows, folds = deal(numbers, labels, weights, seed)
        numbers, labels = np.asfortranarray(numbers[rows]), labels[rows]
        self._coder = Coder.fit(numbers, self._reader.is_text, folds.sum(axis=0))
        codes = self._coder(numbers)

        # A row with copies in several folds appears once for each, with that fold's predictions.
        row_of, fold_of = np.nonzero(folds.T)
        codes, labels, weights = codes[row_of], labels[row_of], folds[fold_of, row_of]
        self._scores: list[_Score] = []
        scores, target = [], labels
        for _ in ("mean", "spread"):
            target = standardise(target)  # the trees keep their gradients in single precision
            with threads_for(codes):
                trees, predictions = _cross_fit(codes, target, weights, fold_of)
            if trees:
                self._scores.append(_Score(trees, Bins.fit(predictions)))
                scores.append(self._scores[-1].bins(predictions))
            target = abs(target - predictions)

        codes = np.column_stack([*scores, codes])
        self._cuts = find_cuts(codes, len(scores), labels, weights)
        self.distributions_ = [
            distribution(labels[cell], weights[cell]) for cell in assign(self._cuts, codes)
        ]
        return self

    def predict(self, X: Any) -> Floats:
        """The mean label of each row's cell."""
        return self.predict_action(X, Squared())

    def predict_action(self, X: Any, loss: Loss) -> Actions:
        """The best action for each row: the median for `Absolute()`, a quantile for `Pinball(q)`.

        Actions for different losses agree with one distribution, so quantiles never cross.
        """
        check_is_fitted(self, "distributions_")
        loss, table = as_loss(loss), Table(X)
        validate_data(self, table.data, reset=False, skip_check_array=True)
        codes = self._coder(self._reader(table))
        cells = assign(self._cuts, np.column_stack([*(s(codes) for s in self._scores), codes]))
        actions = [
            loss.best_action_under(labels, chances[None]).repeat(len(rows))
            for rows, (labels, chances) in zip(cells, self.distributions_, strict=True)
            if len(rows)
        ]
        return np.concatenate(actions)[np.argsort(np.concatenate(cells))]


@dataclass(frozen=True)
class _Score:
    """The binned mean prediction of the folds' trees."""

    trees: list[HistGradientBoostingRegressor]
    bins: Bins

    def __call__(self, codes: Codes) -> Codes:
        return self.bins(np.mean([fit.predict(codes) for fit in self.trees], axis=0))


def _cross_fit(
    codes: Codes, target: Floats, weights: Floats, fold_of: NDArray[np.intp]
) -> tuple[list[HistGradientBoostingRegressor], Floats]:
    """Trees for each fold, and each row's prediction by those that did not see it.

    Trees are added in batches, while the last few still lower the held-out error by a share of
    `_LEAST_GAIN`. If the first batch does no better than a constant, there are none.
    """
    predictions = np.full(len(target), np.average(target, weights=weights))
    fold_of, batch = (fold_of, 20) if len(target) < _MANY_ROWS else (fold_of % 2, 50)
    unseen = [fold_of == fold for fold in np.unique(fold_of)]
    if weights.sum() < LEAST_FOR_TREES or len(unseen) < 2 or codes.shape[1] == 0:
        return [], predictions
    options = {
        "learning_rate": 0.12,
        "max_leaf_nodes": int(np.clip(np.cbrt(len(target)) * 0.7, 4, 64)),
        "max_bins": bins_for(codes),
        "min_samples_leaf": 5,
        "l2_regularization": 5.0,
    }
    trees = [
        HistGradientBoostingRegressor(
            early_stopping=False, warm_start=True, random_state=0, **options
        )
        for _ in unseen
    ]
    kept: list[HistGradientBoostingRegressor] = []
    constant_error = weights @ (target - predictions) ** 2
    for n_trees in range(batch, _MAX_TREES + 1, batch):
        earlier, trial = np.empty((2, len(target)))
        for fit, rows in zip(trees, unseen, strict=True):
            fit.set_params(max_iter=n_trees).fit(codes[~rows], target[~rows], weights[~rows])
            latest = deque(fit.staged_predict(codes[rows]), maxlen=_LAST_TREES + 1)
            earlier[rows], trial[rows] = latest[0], latest[-1]
        before, error = (target - np.array([earlier, trial])) ** 2 @ weights
        if kept or error < constant_error:
            kept, predictions = trees, trial
        if not kept or error >= (1 - _LEAST_GAIN) * before:
            break
    return kept, predictions
