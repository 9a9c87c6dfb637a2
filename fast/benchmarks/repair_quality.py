"""Held-out log loss of good and poor models, before and after `MulticalibratedClassifier`.

    python -m benchmarks.repair_quality FOLDER [--bases logistic ...] [--tables adult ...]

Each base model is fitted on half of a table's rows, repaired on a quarter, and scored on the last
quarter. Figures are means over the shuffles `numpy.random.default_rng(seed).permutation(n)`.
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import read_tables
from omnitron import MulticalibratedClassifier
from omnitron._validation import Floats

SEEDS = (0, 1, 2)
BASES = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "boosting": HistGradientBoostingClassifier(early_stopping=True, random_state=0),
    "forest": RandomForestClassifier(25, random_state=0),
    "bayes": GaussianNB(),
}
# MCGrad 0.1.5 with all features, on the logistic base and the same shuffles. It is not run here.
MCGRAD = {"adult": 0.2978, "bank": 0.2172, "compas": 0.6008, "german": 0.5141}


def before_and_after(base: Any, X: Floats, y: Floats, seed: int) -> list[float]:
    n = len(y)
    train, repair, test = np.split(np.random.default_rng(seed).permutation(n), [n // 2, 3 * n // 4])
    fitted = clone(base).fit(X[train], y[train])
    repaired = MulticalibratedClassifier(FrozenEstimator(fitted)).fit(X[repair], y[repair])
    return [log_loss(y[test], model.predict_proba(X[test])) for model in (fitted, repaired)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", help="CSV files with a header row and the label last")
    parser.add_argument("--bases", nargs="+", choices=BASES, default=list(BASES))
    parser.add_argument("--tables", nargs="+", help="the files' names without their endings")
    options = parser.parse_args()
    print("| Table |", *(f"{base} |" for base in options.bases), "MCGrad on logistic |")
    print("|---" * (len(options.bases) + 2) + "|")
    for name, X, y in read_tables(options.folder):
        if options.tables is None or name in options.tables:
            cells = []
            for base in options.bases:
                runs = [before_and_after(BASES[base], X, y, seed) for seed in SEEDS]
                cells.append("{:.4f} → {:.4f} |".format(*np.mean(runs, axis=0)))
            print(f"| {name} |", *cells, f"{MCGRAD.get(name, '')} |", flush=True)


if __name__ == "__main__":
    main()
