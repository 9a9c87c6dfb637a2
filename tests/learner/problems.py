"""Problems for the learner, with the dense algebra that it avoids."""

import numpy as np

from omnitron._learner.problem import Problem
from omnitron._rows import as_rows
from omnitron._sample import Sample

ROUNDING = {"rtol": 1e-9, "atol": 1e-9}  # sums over a thousand rows, and small eigenproblems


def standardised_problem(X, y, weights=None, hold=np.asarray):
    """The problem, and the standardised table that it never builds."""
    mean = np.average(X, axis=0, weights=weights)
    Z = (X - mean) / np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    return Problem(Sample(as_rows(hold(X)), y, weights)), Z


def hessian(Z, slopes):
    centred = Z - np.average(Z, axis=0, weights=slopes)
    return centred.T * slopes @ centred
