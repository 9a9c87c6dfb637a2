"""scikit-learn's own checks, with none expected to fail."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from omnitron import MulticalibratedClassifier
from omnitron._estimators.calibrated_multiaccurate import CalibratedMultiaccurateClassifier
from omnitron._estimators.multicalibrated_regressor import MulticalibratedRegressor


@parametrize_with_checks(
    [CalibratedMultiaccurateClassifier(), MulticalibratedClassifier(), MulticalibratedRegressor()]
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
