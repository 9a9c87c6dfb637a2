"""Omniprediction: train one predictor, then act on it under losses chosen later."""

from importlib import import_module
from typing import TYPE_CHECKING

from omnitron import links, losses
from omnitron._isotron import isotron, stochastic_omnitron
from omnitron._model import MultiIndexModel
from omnitron._omnigap import Omnigap, omnigap
from omnitron._solver import bounded_isotonic_regression

if TYPE_CHECKING:
    from omnitron import metrics as metrics
    from omnitron import multicalibration as multicalibration
    from omnitron import plots as plots
    from omnitron._estimators.calibrated_multiaccurate import CalibratedMultiaccurateClassifier
    from omnitron._estimators.double_index import DoubleIndexClassifier
    from omnitron._estimators.isotonic import LipschitzIsotonicRegression
    from omnitron._estimators.multicalibrated_classifier import MulticalibratedClassifier
    from omnitron._estimators.multicalibrated_regressor import MulticalibratedRegressor
    from omnitron._estimators.omnitron_classifier import OmnitronClassifier

__version__ = "0.1.0"
__all__ = [
    "CalibratedMultiaccurateClassifier",
    "DoubleIndexClassifier",
    "LipschitzIsotonicRegression",
    "MultiIndexModel",
    "MulticalibratedClassifier",
    "MulticalibratedRegressor",
    "Omnigap",
    "OmnitronClassifier",
    "bounded_isotonic_regression",
    "isotron",
    "links",
    "losses",
    "omnigap",
    "stochastic_omnitron",
]

# These load on first use, because SciPy and scikit-learn take seconds to import.
_SUBPACKAGES = ["metrics", "multicalibration", "plots"]
_ESTIMATORS = {
    "CalibratedMultiaccurateClassifier": "calibrated_multiaccurate",
    "DoubleIndexClassifier": "double_index",
    "LipschitzIsotonicRegression": "isotonic",
    "MulticalibratedClassifier": "multicalibrated_classifier",
    "MulticalibratedRegressor": "multicalibrated_regressor",
    "OmnitronClassifier": "omnitron_classifier",
}


def __getattr__(name: str) -> object:
    if name in _SUBPACKAGES:
        return import_module(f"omnitron.{name}")
    if name in _ESTIMATORS:
        return getattr(import_module(f"omnitron._estimators.{_ESTIMATORS[name]}"), name)
    raise AttributeError(f"module 'omnitron' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBPACKAGES, *_ESTIMATORS})
