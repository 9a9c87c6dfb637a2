"""Print `OmnitronClassifier`'s quality beside logistic regression, plain and calibrated.

Held-out log loss is the mean over five seeded 70/30 splits. The other columns are for one fit to
the whole table.
"""

from __future__ import annotations

import argparse
from itertools import chain

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

from benchmarks.classifier import calibrated, logistic
from benchmarks.tables import read_tables
from omnitron import OmnitronClassifier


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("folder", nargs="?", help="CSV files, with a header row and the label last")
    folder = parser.parse_args().folder
    cancer = [("breast cancer", *load_breast_cancer(return_X_y=True))]
    splits = StratifiedShuffleSplit(5, test_size=0.3, random_state=0)

    print(
        "| Table | Base rate | Logistic | Calibrated | Omnitron | Over the better | `omnigap_` "
        "| Steps | Training loss less logistic's |\n" + "|---" * 9 + "|"
    )
    ratios = []
    for name, X, y in chain(cancer, read_tables(folder) if folder else ()):
        losses = [
            -cross_val_score(model, X, y, cv=splits, scoring="neg_log_loss").mean()
            for model in (DummyClassifier(), logistic(), calibrated(), OmnitronClassifier())
        ]
        ratios.append(losses[3] / min(losses[1:3]))
        model, peer = OmnitronClassifier().fit(X, y), logistic().fit(X, y)
        excess = log_loss(y, model.predict_proba(X)) - log_loss(y, peer.predict_proba(X))
        cells = [name, *(f"{loss:.4f}" for loss in losses), f"{ratios[-1]:.3f}"]
        cells += [f"{model.omnigap_:.1e}", str(model.n_iter_), f"{excess:+.4f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nThe mean ratio to the better peer is {np.mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
