"""Tables and labels that are legal but awkward, and slips that look like valid input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import log_loss

import omnitron
from omnitron import LipschitzIsotonicRegression, MultiIndexModel, OmnitronClassifier, omnigap
from omnitron.links import Logistic, PiecewiseLinear, Ramp
from tests.tables import logistic_table


@pytest.mark.parametrize("seed", [27, 107, 127])
def test_rare_flags_that_separate_the_classes_are_learnt(seed):
    """Unchecked Newton steps oscillate here, and end at the base rate."""
    random = np.random.default_rng(seed)
    X = 1.0 * (random.random((4000, 8)) < 0.03)
    y = X @ random.normal(size=8) > 0
    assert log_loss(y, OmnitronClassifier().fit(X, y).predict_proba(X)) < 0.01


@pytest.mark.parametrize(
    ("positives", "rows"),
    [([32, 24, 222, 196], [264, 270, 245, 221]), ([1100, 60, 40, 5, 6], [4280, 480, 150, 50, 40])],
)
def test_a_table_of_a_few_distinct_rows_settles_near_their_means(positives, rows):
    cells = np.eye(5) if len(rows) == 5 else np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    weights = np.r_[positives, np.subtract(rows, positives)]
    model = OmnitronClassifier().fit(np.r_[cells, cells], np.repeat([1, 0], len(rows)), weights)
    assert model.n_iter_ < 30
    errors = model.predict_proba(cells)[:, 1] - np.divide(positives, rows)
    assert np.all(np.abs(errors) < 1 / np.sqrt(rows))  # two standard errors, at most


def test_a_weightless_outlier_in_a_sparse_table_changes_nothing():
    X, y = logistic_table(300, 3)
    model = OmnitronClassifier().fit(
        sparse.csr_array(np.r_[X, [[1e200, 0, 1]]]), np.r_[y, 1], np.r_[np.ones(300), 0]
    )
    assert_allclose(
        model.predict_proba(X), OmnitronClassifier().fit(X, y).predict_proba(X), atol=1e-8
    )


def test_a_timestamp_in_a_sparse_table_gives_the_dense_fit():
    X, y = logistic_table(300, 3)
    X[:, 0] += 1.7e9
    fits = (
        OmnitronClassifier().fit(table, y).predict_proba(X) for table in (X, sparse.csr_array(X))
    )
    assert_allclose(*fits, atol=1e-4)  # the index itself rounds at 2e-7


def test_a_link_that_stops_short_has_no_bound_beyond_the_radius():
    model = OmnitronClassifier().fit(*logistic_table(300, 3))
    with pytest.raises(ValueError, match="exceeds radius_"):
        model.regret_bound(PiecewiseLinear([-1, 1], [0.3, 0.7]), radius=100)


@pytest.mark.parametrize("name", [name for name in omnitron.__all__ if name.endswith("Classifier")])
@pytest.mark.parametrize(
    "y",
    [
        ["yes", np.nan, "yes", np.nan],
        ["yes", None, "no", "yes"],
        pd.Series(["yes", pd.NA, "no", "yes"], dtype="string"),
        np.ma.masked_array([0, 1, 1, 0], [0, 1, 0, 0]),
    ],
    ids=["NaN", "None", "NA", "masked"],
)
def test_a_missing_label_is_named(name, y):
    with pytest.raises(ValueError, match="no label may be missing"):
        getattr(omnitron, name)().fit([[0], [1], [2], [3]], y)


@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        (pd.DataFrame({"age": [1, 2], "job": ["a", "b"]}), None, "column 'job' of X"),
        (pd.DataFrame({"age": [1.0, 2], "day": pd.to_datetime([1, 2])}), None, "column 'day' of X"),
        (np.ma.masked_equal([[1], [2]], 2), None, "X has masked entries"),
        ([[1], [2]], [1e300, 1e300], "the total of sample_weight"),
    ],
)
def test_unusable_features_and_weights_are_named(X, weights, message):
    with pytest.raises(ValueError, match=message):
        OmnitronClassifier().fit(X, [0, 1], weights)


def test_the_omnigap_refuses_two_class_columns_unless_told_that_they_are_heads():
    X, y = logistic_table(300, 3)
    both, options = OmnitronClassifier().fit(X, y).predict_proba(X), {"lipschitz": 1, "radius": 1}
    with pytest.raises(ValueError, match=r"pass p\[:, 1\]"):
        omnigap(y, both, X, **options)
    second = omnigap(y, both, X, head_weights=[0, 1], **options).value
    assert second == pytest.approx(omnigap(y, both[:, 1], X, **options).value)


def test_the_omnigap_refuses_swapped_arguments_unless_given_a_column():
    X, y = logistic_table(300, 3)
    p, options = np.linspace(0, 1, 300), {"lipschitz": 1, "radius": 1}
    with pytest.raises(ValueError, match=r"the order is \(y, p\)"):
        omnigap(p, y, X, **options)
    assert omnigap(p, y[:, None], X, **options).value > 0


def test_weightless_rows_do_not_choose_the_isotonic_direction():
    x = np.arange(40.0)
    model = LipschitzIsotonicRegression(increasing="auto").fit(x, np.where(x < 8, x, -x), x < 8)
    assert model.f_(2.5) == 2.5


def test_a_model_takes_only_piecewise_linear_links():
    with pytest.raises(TypeError, match="must all be PiecewiseLinear"):
        MultiIndexModel([[1.0]], [Logistic()], lipschitz=1, index_bound=1)


def test_saving_into_a_missing_folder_names_the_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent'"):
        MultiIndexModel([[1.0]], [Ramp()], lipschitz=1, index_bound=1).save(
            tmp_path / "absent" / "m"
        )


def test_links_with_the_same_points_are_equal():
    assert len({Ramp(), PiecewiseLinear([-0.5, 0.5], [0, 1]), PiecewiseLinear([0, 1], [0, 1])}) == 2
