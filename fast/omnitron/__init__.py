"""Omniprediction: train one predictor, then act on it under losses chosen later."""

from omnitron._solver import bounded_isotonic_regression

__all__ = ["bounded_isotonic_regression"]
