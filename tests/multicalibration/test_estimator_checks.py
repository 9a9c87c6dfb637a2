"""scikit-learn's own checks, with none expected to fail."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from omnitron import (
    CalibratedMultiaccurateClassifier,
    MulticalibratedClassifier,
    MulticalibratedRegressor,
)

KINDS = [CalibratedMultiaccurateClassifier, MulticalibratedClassifier, MulticalibratedRegressor]


@parametrize_with_checks([kind() for kind in KINDS])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_repair_takes_missing_values_only_if_its_estimator_does():
    assert get_tags(MulticalibratedClassifier()).input_tags.allow_nan
    assert not get_tags(MulticalibratedClassifier(LogisticRegression())).input_tags.allow_nan


@pytest.mark.parametrize("kind", KINDS[1:])
def test_scikit_learn_is_told_that_any_table_will_do(kind):
    tags = get_tags(kind()).input_tags
    assert (tags.allow_nan, tags.string, tags.sparse) == (True, True, True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_masked_label_is_refused(kind):
    with pytest.raises(ValueError, match="no label may be missing"):
        kind().fit([[0], [1], [2]], np.ma.masked_array([0, 1, 1], [0, 0, 1]))


@pytest.mark.parametrize("kind", KINDS)
def test_another_number_of_columns_is_refused(kind):
    with pytest.raises(ValueError, match="X has 2 features"):
        kind().fit([[0], [1]], [0, 1]).predict([[0, 1]])
