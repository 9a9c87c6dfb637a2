"""A group report keeps its promises: few false alarms, power, and intervals that cover.

Where the outcomes can be listed, the probabilities are exact. Elsewhere they are seeded counts.
"""

from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import expit, i0e, logit
from scipy.stats import beta, binom, binomtest

from omnitron.metrics import group_report
from omnitron.metrics._intervals import beyond_chance, plainly_beyond_chance
from omnitron.metrics._pools import Pools
from omnitron.metrics._sample import Observations

SIXTY_GROUPS = np.repeat(np.arange(60), 100)
TRIALS = 300


def predictions(kind, n):
    rng = np.random.default_rng(0)
    return {
        "even": np.full(n, 0.5),
        "spread": rng.random(n),
        "rare": rng.beta(0.5, 100, n),
        "sharp": rng.beta(0.1, 0.1, n),
    }[kind]


def reports(p, truth, groups, **options):
    rng = np.random.default_rng(1)
    return (group_report(rng.random(len(p)) < truth, p, groups, **options) for _ in range(TRIALS))


@pytest.mark.parametrize("kind", ["even", "spread", "rare", "sharp"])
def test_at_most_one_calibrated_report_in_twenty_flags_anything(kind):
    p = predictions(kind, 6000)
    assert sum(bool(report.flagged) for report in reports(p, p, SIXTY_GROUPS)) <= 0.05 * TRIALS


@pytest.mark.parametrize("kind", ["spread", "rare"])
def test_small_overlapping_groups_with_uneven_weights_raise_few_false_alarms(kind):
    rng, p = np.random.default_rng(2), predictions(kind, 400)
    groups, weights = rng.geometric(0.3, (400, 2)), rng.lognormal(0, 1.5, 400)
    alarms = sum(bool(report.flagged) for report in reports(p, p, groups, sample_weight=weights))
    assert alarms <= 0.05 * TRIALS


@pytest.mark.parametrize(
    ("low", "high", "shift"), [(0.35, 0.35, 0.3), (0.0, 0.7, 0.3), (0.5, 0.8, -0.3)]
)
def test_a_bias_in_one_group_of_sixty_is_found_nine_times_in_ten(low, high, shift):
    p = np.random.default_rng(0).uniform(low, high, 6000)
    truth = p + shift * (SIXTY_GROUPS == 17)
    assert sum(17 in report.flagged for report in reports(p, truth, SIXTY_GROUPS)) >= 0.9 * TRIALS


@pytest.mark.parametrize("kind", ["even", "spread", "rare", "sharp"])
def test_intervals_cover_the_bias_of_wrong_predictions(kind):
    p = predictions(kind, 300)
    truth, groups = 0.1 + 0.6 * p, np.repeat([0, 1, 2], [10, 90, 200])
    bias = np.bincount(groups, p - truth) / np.bincount(groups)
    misses = sum(
        np.any((bias < r.bias_low) | (r.bias_high < bias)) for r in reports(p, truth, groups)
    )
    # Intervals that hold at exactly 95% miss more often than this with probability under 1e-3.
    assert misses <= binom.ppf(0.999, TRIALS, 0.05)


@pytest.mark.parametrize("ones", [0, 3, 20])
def test_one_group_at_one_level_gets_the_exact_binomial_interval(ones):
    report = group_report(np.arange(20) < ones, [0.2] * 20, ["a"] * 20)
    low, high = binomtest(ones, 20).proportion_ci()
    assert (report.bias_low[0], report.bias_high[0]) == pytest.approx((0.2 - high, 0.2 - low))


@pytest.mark.parametrize("scale", [None, 1e-3])
def test_the_two_halves_of_a_group_add_their_margins_in_squares(scale):
    p, y = np.repeat([0.1, 0.3, 0.5, 0.8], 5), np.repeat([1, 0, 1, 0], [1, 9, 7, 3])
    weights = np.ones(20) if scale is None else scale * np.random.default_rng(0).uniform(1, 3, 20)
    report = group_report(y, p, [0] * 20, sample_weight=weights)
    margins = []
    for half in p < 0.5, p >= 0.5:
        size = weights[half].sum() ** 2 / np.sum(weights[half] ** 2)  # Kish's
        ones = size * np.average(y[half], weights=weights[half])
        limits = beta.ppf([0.975, 0.025], [ones + 1, ones], [size - ones, size - ones + 1])
        margins.append((limits - ones / size) * weights[half].sum() / weights.sum())
    found = report.bias - report.bias_low, report.bias_high - report.bias
    assert np.ravel(found) == pytest.approx(np.hypot(*margins))


def passes_the_bound(outcomes, p, weights, are_counts, tail):
    """Whether each outcome, a row of labels, is proved to be beyond chance."""
    count = len(outcomes)
    data = Observations(np.ravel(outcomes), np.tile(p, count), np.tile(weights, count), are_counts)
    return beyond_chance(data, np.repeat(np.arange(count), len(p)), np.ones(count, bool), tail)


chances = st.floats(0, 1) | st.floats(0, 0.01)
tails = st.floats(1e-6, 0.25)


@given(st.lists(st.tuples(chances, st.floats(1e-3, 1)), min_size=1, max_size=8), tails)
def test_the_bound_holds_on_each_side_under_any_weights(rows, tail):
    p, weights = np.transpose(rows)
    outcomes = np.array(list(product([0.0, 1.0], repeat=len(p))))
    chance = np.where(outcomes, p, 1 - p).prod(axis=1)
    passed = passes_the_bound(outcomes, p, weights, False, tail)
    above = (outcomes - p) @ weights > 0
    assert max(chance[passed & above].sum(), chance[passed & ~above].sum()) <= tail


def exact_and_proved_tails(p, tail):
    """For each number of ones: the chance of going as far, and whether the bound passes it."""
    chance = reduce(np.convolve, ([1 - one, one] for one in p), np.ones(1))
    ones = np.arange(len(p) + 1)
    exact = np.where(ones > sum(p), np.cumsum(chance[::-1])[::-1], np.cumsum(chance))
    outcomes = np.tri(len(p) + 1, len(p), -1)
    return exact, passes_the_bound(outcomes, p, np.ones(len(p)), True, tail)


@given(st.lists(chances, min_size=1, max_size=60), tails)
def test_the_bound_on_a_count_is_never_below_the_exact_tail(p, tail):
    exact, passed = exact_and_proved_tails(p, tail)
    assert np.all(exact[passed] <= tail * (1 + 1e-12))  # rounding in the convolution


@given(st.lists(chances, min_size=1, max_size=60), tails)
def test_the_shortcut_on_merged_rows_is_never_below_the_exact_tail(p, tail):
    exact, _ = exact_and_proved_tails(p, tail)
    ids = np.arange(len(p) + 1)  # one pool for each number of ones
    sizes, means = np.full(len(ids), len(p)), np.full(len(ids), np.mean(p))
    pools = Pools.of(Observations(ids / len(p), means, sizes, True), ids, 0 * ids)
    assert np.all(exact[plainly_beyond_chance(pools, ids, pools.p - pools.y, tail)] <= tail)


@pytest.mark.parametrize("kind", ["even", "spread", "rare", "sharp"])
@pytest.mark.parametrize("tail", np.geomspace(0.025, 1e-6, 5))
def test_the_bound_on_a_count_is_within_a_factor_of_two_of_the_exact_tail(kind, tail):
    exact, passed = exact_and_proved_tails(predictions(kind, 100), tail)
    assert passed[exact <= tail / 2].all()


@pytest.mark.parametrize("label", [0, 1])
def test_the_bound_overrules_an_interval_that_uneven_weights_mislead(label):
    """One heavy row, likely enough to have its label, among light rows sure to have the other."""
    y, p = (abs(label - np.r_[first, np.ones(10_000)]) for first in (0, 0.6))
    report = group_report(y, p, [0] * 10_001, sample_weight=[100.5] + [1] * 10_000)
    assert (report.flagged, (report.bias_high if label else report.bias_low)[0]) == ([], 0)


@pytest.mark.parametrize("are_counts", [True, False])
def test_the_shortcut_is_bernsteins_inequality_and_only_for_counts(are_counts):
    level, variance, ids = -np.log(0.01), 200 * 0.3 * 0.7, np.arange(2)
    excess = (level / 3 + np.sqrt(level**2 / 9 + 2 * level * variance)) * np.array([0.999, 1.001])
    data = Observations(0.3 + excess / 200, np.full(2, 0.3), np.full(2, 200.0), are_counts)
    proven = plainly_beyond_chance(Pools.of(data, ids, 0 * ids), ids, -excess / 200, 0.01)
    assert proven.tolist() == [False, are_counts]


def chernoffs_bound(y, p, weights, are_counts):
    """At the best θ, and for a count with the factor that `beyond_chance` describes."""
    counts, scales = (weights, 1) if are_counts else (np.ones(len(y)), weights)

    def log_bound(theta):
        tilts = theta * scales
        return counts @ (np.logaddexp(np.log1p(-p), np.log(p) + tilts) - tilts * y)

    theta = minimize_scalar(log_bound).x
    tilted = expit(logit(p) + theta)
    factor = i0e(counts @ (tilted * (1 - tilted))) / -np.expm1(-abs(theta)) if are_counts else 1
    return np.exp(log_bound(theta)) * min(factor, 1)


@pytest.mark.parametrize("are_counts", [True, False])
@pytest.mark.parametrize(("rate", "truth"), [(0.001, 0.3), (0.3, 0.6), (0.5, 0.2), (0.99, 0.5)])
def test_the_search_reaches_chernoffs_best_bound(rate, truth, are_counts):
    random = np.random.default_rng(0)
    for n in (1, 3, 30):
        p, y = expit(logit(rate) + random.normal(size=n) / 3), np.full(n, truth)
        weights = random.integers(1, 9, n) * 1.0 if are_counts else random.uniform(0.01, 1, n) ** 3
        data, ids = Observations(y, p, weights, are_counts), np.zeros(n, int)
        tail = 1.001 * chernoffs_bound(*data)  # 24 steps place θ to about one part in 10⁵
        assert beyond_chance(data, ids, np.ones(1, bool), tail)
