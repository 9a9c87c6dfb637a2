"""Two small examples from talks on omniprediction."""

import numpy as np

from proofs_checks.implementations import ABSOLUTE, SQUARED, Fast
from proofs_checks.results import Table, Tolerance, markdown

BIN_WIDTH = 1e-4
GROUP_SHARES = [0.9, 0.08, 0.0075, 0.0025]
GROUP_LOSSES = [0.0021, 0.4102, 1.3457, 1.7664]


def best_actions(implementation):
    """Under squared and absolute loss, for a label that is 0 with chance 0.4, else in [0.8, 1]."""
    middles = np.arange(0.8 + BIN_WIDTH / 2, 1, BIN_WIDTH)
    labels = np.append(0, middles)
    probabilities = np.append(0.4, np.full(len(middles), 0.6 / len(middles)))
    return [
        implementation.best_actions(loss, labels, probabilities[None])[0]
        for loss in (SQUARED, ABSOLUTE)
    ]


def overall_risks():
    """With the shares as given, which sum to 0.99, and normalised."""
    return np.dot(GROUP_SHARES, GROUP_LOSSES), np.average(GROUP_LOSSES, weights=GROUP_SHARES)


def run():
    names = "Mean", "Median", "Overall risk", "Overall risk, shares normalised"
    values = [f"{value:.4f}" for value in (*best_actions(Fast()), *overall_risks())]
    yield Table(markdown(names, [values]), Tolerance(0, 1e-4), "worked-numbers")
