"""One predictor against a linear model fitted for each loss, and against gradient boosting."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklego.datasets import load_arrests

from omnitron import OmnitronClassifier, losses
from proofs_checks.experiments import drawing
from proofs_checks.results import Plot, Table, Tolerance, markdown

N_SPLITS = 5
PENALTIES = 10.0 ** np.arange(-2, 4)
MISS = 5  # the cost of a false negative, against 1 for a false positive
COLUMNS = "`OmnitronClassifier`", "Linear, for this loss", "Gradient boosting"


def tables():
    """Each table's name, columns and labels."""
    x, y = datasets.load_breast_cancer(return_X_y=True)
    yield "Breast cancer", x, 1 - y  # malignant
    frame = load_arrests(as_frame=True)
    held = frame.pop("released") == "No"
    yield "Arrests", pd.get_dummies(frame, drop_first=True).to_numpy(float), held.to_numpy(int)
    x, y = datasets.load_diabetes(return_X_y=True)
    yield "Diabetes", x, (y > np.median(y)).astype(int)
    x, y = datasets.load_digits(return_X_y=True)
    yield "Digits", x, (y >= 5).astype(int)


class Task(NamedTuple):
    """A loss, and a linear model for it: its estimator, its penalties, and how it acts."""

    loss: losses.Loss
    estimator: Any
    grid: dict[str, Any]
    act: Callable[[Any, Any], Any]

    def specialist(self, x, y):
        """The linear model whose penalty does best under this loss, in three folds."""

        def score(model, x, y):
            return -self.loss.expected(y, self.act(model, x)).mean()

        return GridSearchCV(self.estimator, self.grid, scoring=score, cv=StratifiedKFold(3)).fit(
            x, y
        )


def logistic(**options):
    return LogisticRegression(solver="newton-cholesky", **options), {"C": 1 / PENALTIES}


TASKS = {
    "Log": Task(losses.Log(), *logistic(), lambda model, x: probability(model, x)),
    "Squared": Task(
        losses.Squared(),
        Ridge(),
        {"alpha": PENALTIES},
        lambda model, x: model.predict(x).clip(0, 1),
    ),
    "Hinge": Task(
        losses.Hinge(),
        SVC(kernel="linear"),
        {"C": 1 / PENALTIES[2:]},  # weaker penalties take libsvm minutes
        lambda model, x: model.decision_function(x).clip(-1, 1),
    ),
    f"Costs 1:{MISS}": Task(
        losses.Costs(false_negative=MISS),
        *logistic(class_weight={0: 1, 1: MISS}),
        lambda model, x: model.predict(x),
    ),
}


def probability(model, x):
    """Of the label 1, and short of certain, so that rounding cannot make log loss infinite."""
    return model.predict_proba(x)[:, 1].clip(1e-15, 1 - 1e-15)


def held_out_losses(x, y, train, test):
    """Shape (tasks, columns)."""
    x = StandardScaler().fit(x[train]).transform(x)
    omnitron = OmnitronClassifier().fit(x[train], y[train])
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    by_trees = probability(trees.fit(x[train], y[train]), x[test])

    def row(task):
        specialist = task.specialist(x[train], y[train]).best_estimator_
        actions = [omnitron.predict_action(x[test], task.loss), task.act(specialist, x[test])]
        actions.append(task.loss.best_action(by_trees))
        return [task.loss.expected(y[test], action).mean() for action in actions]

    return [row(task) for task in TASKS.values()]


def run():
    splitter = StratifiedShuffleSplit(N_SPLITS, test_size=0.3, random_state=0)
    found = {
        name: np.array([held_out_losses(x, y, *split) for split in splitter.split(x, y)])
        for name, x, y in tables()
    }
    rows = []
    for name, splits in found.items():
        for task, by_split in zip(TASKS, splits.transpose(1, 0, 2), strict=True):
            spread = np.std(by_split[:, 0] - by_split[:, 1], ddof=1)
            rows.append([name, task, *(f"{v:.4f}" for v in (*by_split.mean(axis=0), spread))])
    yield Table(
        markdown(["Table", "Loss", *COLUMNS, "Spread"], rows), Tolerance(0.01, 0.001), "real"
    )
    yield Plot("real_tables", figure({name: splits.mean(axis=0) for name, splits in found.items()}))


def figure(means):
    whole, *axes = drawing.panels(len(means), width=8.5, height=3.0, sharex=True, sharey=True)
    for ax, (name, table) in zip(axes, means.items(), strict=True):
        omnitron, _, trees = (table / table[:, [1]]).T
        ax.axvline(1, color=drawing.GREY, label="A linear model fitted for each loss")
        ax.plot(omnitron, list(TASKS), "o", color=drawing.GREEN, label="One OmnitronClassifier")
        ax.plot(trees, list(TASKS), "D", color=drawing.ORANGE, label="Gradient boosting")
        ax.set(title=name, xlim=(0, None), ylim=(len(TASKS) - 0.5, -0.5))
    axes[0].set_xlim(0, 1.1 * max((table / table[:, [1]]).max() for table in means.values()))
    whole.supxlabel("held-out loss, relative to the linear model", fontsize="medium")
    handles, _ = axes[0].get_legend_handles_labels()
    whole.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
    return whole
