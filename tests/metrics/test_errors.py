"""The errors on worked cases, their worst tests, and what they make of users' inputs."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from omnitron import metrics
from omnitron.metrics._sample import as_observations, read_sample

# Every audit, as a function of (y, p, labels, weights) that returns numbers.
AUDITS = {
    "bias": lambda y, p, g, w: metrics.bias(y, p, sample_weight=w),
    "uniform": lambda y, p, g, w: metrics.calibration_error(y, p, sample_weight=w),
    "quantile": lambda y, p, g, w: metrics.calibration_error(y, p, 4, "quantile", sample_weight=w),
    "levels": lambda y, p, g, w: metrics.calibration_error(y, p, None, sample_weight=w),
    "smooth": lambda y, p, g, w: metrics.smooth_calibration_error(y, p, sample_weight=w),
    "multiaccuracy": lambda y, p, g, w: metrics.multiaccuracy_error(y, p, g, sample_weight=w),
    "multicalibration": lambda y, p, g, w: metrics.multicalibration_error(y, p, g, sample_weight=w),
    "test": lambda y, p, g, w: metrics.calibration_test(y, p, n_resamples=99, sample_weight=w),
    "report": lambda y, p, g, w: (
        metrics.group_report(y, p, g, sample_weight=w).to_frame().to_numpy(float)
    ),
}


@pytest.fixture(params=AUDITS)
def audit(request):
    return AUDITS[request.param]


@pytest.fixture
def rows():
    """Predictions with many ties, exact in float32, and too low in group "a"."""
    rng = np.random.default_rng(0)
    p, labels = rng.integers(1, 32, 400) / 32, rng.choice(["a", "b", "c"], 400)
    return (rng.random(400) < p + 0.3 * (labels == "a")).astype(float), p, labels


def same(value):
    """Equal but for the order in which some hundreds of terms were summed."""
    return pytest.approx(value, rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("weighted", [False, True])
def test_row_order_does_not_matter(audit, rows, weighted):
    rng = np.random.default_rng(1)
    weights = rng.lognormal(size=400) if weighted else np.ones(400)
    order = rng.permutation(400)
    assert audit(*(column[order] for column in (*rows, weights))) == same(audit(*rows, weights))


def test_an_integer_weight_equals_repeating_the_row(audit, rows):
    counts = np.random.default_rng(1).integers(0, 4, 400)
    counts[rows[2] == "b"] = 0
    repeated = (np.repeat(column, counts) for column in rows)
    assert audit(*rows, counts) == same(audit(*repeated, None))


@pytest.mark.parametrize("weight", [1 / 400, 2.5, 5e-324, 1e300])
def test_equal_weights_that_are_not_counts_equal_no_weights(audit, rows, weight):
    assert audit(*rows, np.full(400, weight)) == same(audit(*rows, None))


def test_only_the_ratios_of_importance_weights_matter(audit, rows):
    weights = np.random.default_rng(1).lognormal(size=400)
    assert audit(*rows, weights / weights.sum()) == same(audit(*rows, weights))


def read_only_view(values):
    view = np.repeat(values, 2)[::2]
    view.flags.writeable = False
    return view


def reindexed_series(values):
    return pd.Series(values, index=range(len(values), 0, -1))


@pytest.mark.parametrize("hold", [np.ndarray.tolist, reindexed_series, pl.Series, read_only_view])
def test_containers_and_dtypes_do_not_matter(audit, rows, hold):
    y, p, labels = rows
    held = hold(y.astype(bool)), hold(p.astype(np.float32)), hold(labels), hold(np.ones(400, int))
    assert audit(*held) == same(audit(*rows, None))


@pytest.mark.parametrize(
    ("y", "p", "weights", "message"),
    [
        ([0.2, 0.7], [0, 1], None, "seem to be swapped"),
        ([1, 0.7], [1, 0], None, "seem to be swapped"),
        ([0, 1], [0.2, 1.5], None, r"p\[1\] = 1.5, but p must lie in \[0, 1\]"),
        ([0, 1], [0.2, np.nan], None, r"p\[1\] = nan"),
        ([-1, 1], [0.2, 0.7], None, r"y\[0\] = -1.0.*pass y == positive"),
        (["no", "yes"], [0.2, 0.7], None, "pass y == positive"),
        ([0, 1], [[0.8, 0.2], [0.3, 0.7]], None, r"predict_proba\(X\)\[:, 1\]"),
        ([0, 1], [0.2], None, "p has 1 entries, but 2"),
        ([], [], None, "y is empty"),
        ([0, 1], [0.2, 0.7], [1, np.nan], r"sample_weight\[1\] = nan"),
        ([0, 1], [0.2, 0.7], [0, 0], "sample_weight is all zero"),
    ],
)
def test_a_slip_gets_an_error_that_names_it(audit, y, p, weights, message):
    with pytest.raises(ValueError, match=message):
        audit(y, p, ["a", "b"], weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_bins": 0}, "n_bins must be an integer"),
        ({"n_bins": 10**12}, "the limit is"),
        ({"strategy": "equal"}, "strategy must be"),
    ],
)
def test_bad_bins_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        metrics.calibration_error([0, 1], [0.2, 0.7], **options)


def test_a_constant_prediction_beside_fractional_labels_is_no_slip():
    assert metrics.bias([0.25, 0.75], [1, 1]) == 0.5


@pytest.mark.parametrize(
    ("weights", "counts"),
    [(None, [1, 1]), ([0.5, 0.5], [1, 1]), ([4e11, 6e11], [4e11, 6e11]), ([4e11, 7e11], None)],
)
def test_no_weights_equal_ones_and_whole_ones_up_to_1e12_are_counts(weights, counts):
    data = as_observations(read_sample([0, 1], [0.5, 0.5], weights), "auto")
    assert (data.weights.tolist() if data.are_counts else None) == counts


def test_a_prediction_of_one_shares_the_last_bin():
    assert metrics.calibration_error([1, 1, 1, 0], [0.92, 0.92, 1, 1]) == same(0.21)


def test_bins_count_by_their_size():
    assert metrics.calibration_error([1, 0, 0, 0, 0], [0.25] * 4 + [0.85]) == same(0.17)


@pytest.mark.parametrize("n_bins", [10, 49, 100])
def test_a_prediction_on_an_edge_is_in_the_bin_above(n_bins):
    for edge in np.arange(1, n_bins) / n_bins:
        on = metrics.calibration_error([0], [edge], n_bins)
        under = metrics.calibration_error([0], [np.nextafter(edge, 0)], n_bins)
        assert on.worst_test.bins[0, 0] == under.worst_test.bins[0, 1] == edge


@pytest.mark.parametrize("name", ["bias", "uniform", "quantile", "levels", "smooth"])
def test_tied_predictions_sorted_by_label_are_calibrated(name):
    assert AUDITS[name]([0] * 50 + [1] * 50, [0.5] * 100, None, None) == same(0)


def test_a_heavy_tie_does_not_swallow_the_quantile_bin_below_it():
    error = metrics.calibration_error([1, 0], [0.1, 0.9], 10, "quantile", sample_weight=[5, 95])
    assert error.worst_test.bins.tolist() == [[0.1, 0.1], [0.9, 0.9]]


def test_the_worst_test_of_bias_gives_its_sign():
    error = metrics.bias([1, 1], [0.5, 1])
    assert (error, error.worst_test.excess.tolist()) == (0.25, [-0.25])
    assert str(error.worst_test) == "all rows: predictions are too low"


@pytest.mark.parametrize(
    ("y", "p", "verdict"),
    [
        ([0, 0], [0.15, 0.85], "0.8 to 1 are too high"),
        ([0, 1], [0.15, 0.5], "0.4 to 0.6 are too low"),
    ],
)
def test_the_worst_test_names_the_bin_that_errs_most(y, p, verdict):
    error = metrics.calibration_error(y, p, 5)
    assert str(error.worst_test) == f"all rows: predictions from {verdict}"


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_one_bin_is_the_whole_range(strategy):
    assert metrics.calibration_error([1], [0.5], 1, strategy).worst_test.bins.tolist() == [[0, 1]]


def test_the_limit_on_bins_is_itself_allowed():
    assert metrics.calibration_error([1], [0.5], 10**7) == 0.5


def test_a_heavy_first_row_has_a_quantile_bin_of_its_own():
    error = metrics.calibration_error(
        [1, 0, 0], [0.1, 0.5, 0.9], 2, "quantile", sample_weight=[3, 1, 1]
    )
    assert error.worst_test.bins.tolist() == [[0.1, 0.1], [0.5, 0.9]]


def test_errors_of_a_test_cancel_within_a_bin_and_not_across_bins():
    y, p, tests = [1, 0], [0.25, 0.75], {"half": [0.5, 0.5]}
    assert metrics.multiaccuracy_error(y, p, tests) == 0
    assert metrics.multicalibration_error(y, p, tests, 2) == 0.375


def test_a_perfect_predictor_has_no_worst_test():
    assert str(metrics.calibration_error([0, 1], [0, 1]).worst_test) == "no test finds an error"


def test_the_worst_test_attains_the_error(rows):
    y, p, labels = rows
    error = metrics.multicalibration_error(y, p, labels, 4, "quantile")
    worst = error.worst_test
    in_bin = (worst.bins[:, :1] <= p) & (p <= worst.bins[:, 1:])
    test = (labels == worst.group) * (np.sign(worst.excess) @ in_bin)
    assert worst.group == "a"
    assert np.mean(test * (p - y)) == same(error)
    assert np.abs(worst.excess).sum() == same(error)


def test_rounding_does_not_choose_between_equally_bad_groups():
    rng = np.random.default_rng(0)
    p = np.tile(rng.random(50), 3)
    labels = np.repeat(["a", "b", "c"], 50)
    for order in (rng.permutation(150) for _ in range(20)):
        for groups in labels[order], {name: labels[order] == name for name in "abc"}:
            assert metrics.multiaccuracy_error([0] * 150, p[order], groups).worst_test.group == "a"


@pytest.mark.parametrize(
    "groups",
    [["a", "b", "b"], {"a": [1, 0, 0], "b": [0, 1, 1]}, {"a": [-1, 0, 0], "b": [0, -1, -1]}],
    ids=["labels", "masks", "tests"],
)
def test_a_near_tie_names_the_first_group_but_gives_the_largest_error(groups):
    error = metrics.multiaccuracy_error([0] * 3, [1] * 3, groups, sample_weight=[1, 1, 5e-11])
    assert error.worst_test.group == "a"
    assert error == same((1 + 5e-11) / (2 + 5e-11))


def test_the_worst_tests_excess_sums_to_the_error_for_a_table_of_tests():
    error = metrics.multiaccuracy_error([0, 0], [0.5, 0.5], {"half": [0.5, 0.5]})
    assert (error, error.worst_test.excess.tolist()) == (0.25, [0.25])


def test_the_first_group_is_named_when_none_errs():
    groups = {"a": list("xxyy"), "b": list("uuvv")}
    assert metrics.multicalibration_error([0, 1, 0, 1], [0.5] * 4, groups).worst_test.group == "a=x"


def test_an_intersection_shows_what_its_columns_hide():
    groups = {"sex": ["F", "F", "M", "M"], "age": ["old", "young", "old", "young"]}
    y, p = [1, 0, 0, 1], [0.5] * 4
    assert metrics.multiaccuracy_error(y, p, groups, depth=1) == 0
    error = metrics.multiaccuracy_error(y, p, groups)
    assert (error, error.worst_test.group) == (0.125, "sex=F & age=old")


def test_masks_of_zeros_and_ones_are_not_row_numbers():
    error = metrics.multiaccuracy_error([0, 0, 1, 1], [0, 0, 0.5, 0.5], {"late": [0, 0, 1, 1]})
    assert (error, error.worst_test.group) == (0.25, "late")


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
def test_numbers_between_minus_one_and_one_are_tests(table):
    tests = table({"mask": [True, False], "sign": [1, -1], "half": [0.5, 0.5]})
    error = metrics.multiaccuracy_error([1, 0], [0.5, 0.5], tests)
    assert (error, error.worst_test.group) == (0.5, "sign")


def test_one_fraction_far_down_a_column_makes_it_a_test():
    column = np.r_[np.ones(199), 0.5]
    assert metrics.multiaccuracy_error([0] * 200, [1] * 200, {"c": column}).worst_test.group == "c"


@pytest.mark.parametrize(
    ("groups", "worst"),
    [
        ([-1, 1], -1),
        ({"sign": [-1, 1], "team": ["a", "a"]}, "sign=-1"),
        ({"sign": np.array([-1, "none"], object)}, "sign=-1"),
    ],
    ids=["a bare column", "beside text", "among text"],
)
def test_signs_are_labels_unless_the_whole_table_is_numbers(groups, worst):
    assert metrics.multiaccuracy_error([0, 1], [0.75, 0.5], groups).worst_test.group == worst


def test_a_missing_value_of_a_test_is_refused():
    with pytest.raises(ValueError, match=r"groups\[1, 0\] = nan"):
        metrics.multiaccuracy_error([1, 0], [0.5, 0.5], {"c": [0.5, np.nan]})


def test_raw_features_are_not_taken_for_labels(rows):
    features = np.random.default_rng(0).normal(size=(400, 2))
    with pytest.raises(ValueError, match="a measurement and not a label"):
        metrics.multiaccuracy_error(*rows[:2], features)


def test_an_error_is_stored_like_a_float():
    error = metrics.multiaccuracy_error([1, 0], [0.5, 0.25], ["a", "b"])
    assert json.dumps(error) == repr(error) == "0.25"
    assert pickle.loads(pickle.dumps(error)).worst_test.group == "a"


def test_metrics_import_no_heavy_library():
    heavy = "{'sklearn', 'pandas', 'matplotlib', 'cvxpy'}"
    script = f"import sys, omnitron.metrics; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_categories_are_labels_even_if_they_could_be_tests():
    signs = pd.DataFrame({"sign": [1, -1]}, dtype="category")
    error = metrics.multiaccuracy_error([1, 0], [0.5, 0.5], signs)
    assert (error, error.worst_test.group) == (0.25, "sign=-1")


@pytest.mark.parametrize("n_bins", [10, 49, 100])
def test_groups_get_the_same_bins_as_all_rows(n_bins):
    edges = np.arange(n_bins + 1) / n_bins
    p = np.concatenate([edges, np.nextafter(edges, 0)])
    y = np.random.default_rng(0).integers(2, size=len(p))
    grouped = metrics.multicalibration_error(y, p, ["all"] * len(p), n_bins)
    assert grouped == same(metrics.calibration_error(y, p, n_bins))
