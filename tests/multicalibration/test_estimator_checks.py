"""scikit-learn's own checks, with none expected to fail."""

from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from omnitron import (
    CalibratedMultiaccurateClassifier,
    MulticalibratedClassifier,
    MulticalibratedRegressor,
)


@parametrize_with_checks(
    [CalibratedMultiaccurateClassifier(), MulticalibratedClassifier(), MulticalibratedRegressor()]
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_repair_takes_missing_values_only_if_its_estimator_does():
    assert get_tags(MulticalibratedClassifier()).input_tags.allow_nan
    assert not get_tags(MulticalibratedClassifier(LogisticRegression())).input_tags.allow_nan
