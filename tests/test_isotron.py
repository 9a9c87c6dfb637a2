"""Isotron and the stochastic Omnitron, against the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from omnitron import isotron, omnigap, stochastic_omnitron
from omnitron._isotron import _check_size
from omnitron_reference import isotron as reference
from omnitron_reference import quadratic_program
from omnitron_reference.population import Population
from tests.strategies import lipschitz_constants, populations, radii, samples
from tests.tables import forms_of, unit_ball_table

# A step rounds at 1e-16, and can magnify earlier errors by 1 + ηβL², which is up to 500 here.
TRAJECTORY = 1e-9
slope_shares = st.sampled_from([0.0, 0.0, 0.3, 1.0])
OPTIONS = {"lipschitz": 1.0, "radius": 2.0, "n_iter": 12}


def min_slope(share, lipschitz, radius, *tables):
    bound = radius * max(table.largest_norm for table in tables)
    return share * min(lipschitz, 1 / (2 * bound) if bound else lipschitz) * (1 - 1e-15)


def assert_same_run(fast, slow, x, tolerance=TRAJECTORY):
    assert_allclose(fast.coef, slow.coef, atol=tolerance, rtol=0)
    new_rows = np.vstack([x, 3 * x, -x / 2])
    assert_allclose(fast.predict_heads(new_rows), slow.heads(new_rows), atol=tolerance, rtol=0)


@given(populations(), lipschitz_constants, radii, st.integers(1, 6), slope_shares)
def test_isotron_follows_the_reference(population, lipschitz, radius, n_iter, share):
    options = {"lipschitz": lipschitz, "radius": radius, "n_iter": n_iter}
    options["min_slope"] = min_slope(share, lipschitz, radius, population)
    fast = isotron(population.x, population.y, sample_weight=population.weights, **options)
    assert_same_run(fast, reference.isotron(population, **options), population.x)


@given(
    samples(n_features=2, max_rows=6),
    populations(n_features=2),
    lipschitz_constants,
    radii,
    slope_shares,
)
def test_stochastic_omnitron_follows_the_reference(fresh, oracle, lipschitz, radius, share):
    options = {"lipschitz": lipschitz, "radius": radius}
    options["min_slope"] = min_slope(share, lipschitz, radius, Population(fresh.x, fresh.y), oracle)
    fast = stochastic_omnitron(
        fresh.x,
        fresh.y,
        n_iter=len(fresh.y),
        oracle_sample=(oracle.x, oracle.y, oracle.weights),
        shuffle=False,
        **options,
    )
    assert_same_run(
        fast, reference.stochastic_omnitron(fresh.x, fresh.y, oracle, **options), fresh.x
    )


def test_a_run_on_hundreds_of_rows_follows_the_reference():
    X, y = unit_ball_table(700, 3)
    options = OPTIONS | {"n_iter": 4}
    assert_same_run(isotron(X, y, **options), reference.isotron(Population(X, y), **options), X)


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        ([-1, 0, 0.5, 1], [0, 1, 0, 1], {"lipschitz": np.inf}),
        ([-1, 1], [0, 1], {"min_slope": 0.25}),  # the fit itself reaches 0 and 1
        ([-1, 0, 1e-20, 1], [0, 0.5, 0.5, 1], {"min_slope": 0.1}),  # a rise that rounds to zero
    ],
)
def test_links_at_their_limits_follow_the_reference(x, y, options):
    X, options = np.c_[x], {"lipschitz": 1, "radius": 1, "n_iter": 3, "step_size": 9} | options
    assert_same_run(isotron(X, y, **options), reference.isotron(Population(X, y), **options), X)


def test_isotron_follows_the_reference_on_cvxpy():
    X, y = unit_ball_table(40, 3)
    solver = quadratic_program.bounded_isotonic_regression
    slow = reference.isotron(Population(X, y), solver=solver, **OPTIONS)
    assert_same_run(isotron(X, y, **OPTIONS), slow, X, tolerance=1e-4)  # Clarabel's accuracy


def test_links_keep_only_the_knots_where_the_slope_changes():
    X, y = unit_ball_table(20_000, 3)
    link = isotron(X, y, lipschitz=2, radius=2, n_iter=30).links[-1]
    slopes = np.diff(link.values) / np.diff(link.knots)
    assert 2 < len(link.knots) < 2000
    assert np.abs(np.diff(slopes)).min() > 1e-6


def test_an_index_summed_in_another_order_leaves_the_omnigap_alone():
    X, y = unit_ball_table(3000, 20)
    model = isotron(X, y, lipschitz=8, radius=2, n_iter=20)
    backwards = X[:, ::-1] @ model.coef[:, ::-1].T
    heads = np.column_stack([link(z) for link, z in zip(model.links, backwards.T, strict=True)])
    gaps = [omnigap(y, p, X, lipschitz=8, radius=2).value for p in (heads, model.predict_heads(X))]
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-12)  # a broken tie would cost about 1e-3


@pytest.mark.parametrize("form", forms_of)
def test_any_form_of_the_table_gives_the_same_model(form):
    X, y = unit_ball_table(1100, 5)
    X = np.round(8 * X)
    clean = isotron(X, y, **OPTIONS)
    model = isotron(forms_of[form](X), y.astype(bool).tolist(), **OPTIONS)
    assert_allclose(model.coef, clean.coef, atol=1e-12)  # sums run in another order
    assert_array_equal(clean.predict_heads(forms_of[form](X)), clean.predict_heads(X))


@pytest.mark.parametrize("scale", [2.0**-500, 2.0**500])
def test_the_run_scales_with_the_table(scale):
    X, y = unit_ball_table(60, 3)
    scaled = isotron(X * scale, y, **OPTIONS | {"radius": OPTIONS["radius"] / scale})
    assert_allclose(scaled.coef * scale, isotron(X, y, **OPTIONS).coef, atol=TRAJECTORY)


def test_whole_weights_repeat_rows_in_any_order():
    X, y = unit_ball_table(60, 3)
    counts = np.arange(60) % 4
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(60), counts))
    weighted, repeated = (
        isotron(X, y, sample_weight=counts, **OPTIONS),
        isotron(X[rows], y[rows], **OPTIONS),
    )
    assert_allclose(weighted.predict_heads(X), repeated.predict_heads(X), atol=TRAJECTORY)


@pytest.mark.usefixtures("dirty_memory")
@pytest.mark.parametrize("learner", [isotron, stochastic_omnitron])
def test_a_least_slope_holds_on_many_rows(learner):
    link = learner(*unit_ball_table(3000, 3), min_slope=0.1, **OPTIONS).links[-1]
    assert np.min(np.diff(link.values) / np.diff(link.knots)) == pytest.approx(0.1)


def test_the_default_oracle_sample_is_the_rows_that_the_steps_leave():
    X, y = unit_ball_table(50, 3)
    default = stochastic_omnitron(X, y, shuffle=False, **OPTIONS)
    given = stochastic_omnitron(X, y, shuffle=False, oracle_sample=(X[12:], y[12:]), **OPTIONS)
    assert_allclose(default.coef, given.coef, atol=TRAJECTORY)


def test_stochastic_weights_count_fresh_rows():
    X, y = unit_ball_table(20, 3)
    counts = np.arange(20) % 4
    rows = np.repeat(np.arange(20), counts)
    weighted = stochastic_omnitron(X, y, sample_weight=counts, random_state=1, **OPTIONS)
    repeated = stochastic_omnitron(X[rows], y[rows], random_state=1, **OPTIONS)
    assert_allclose(weighted.coef, repeated.coef, atol=TRAJECTORY)


def test_stochastic_weights_that_sum_to_one_give_the_unweighted_run():
    X, y = unit_ball_table(30, 3)
    shares = stochastic_omnitron(X, y, sample_weight=np.full(30, 1 / 30), random_state=1, **OPTIONS)
    assert_array_equal(shares.coef, stochastic_omnitron(X, y, random_state=1, **OPTIONS).coef)


@pytest.mark.parametrize(("n_columns", "limit"), [(1, 10**7), (200, 5 * 10**6)])
def test_the_limit_on_heads_is_the_one_that_its_error_states(n_columns, limit):
    _check_size(limit, n_columns)
    with pytest.raises(ValueError, match=f"the limit for {n_columns} columns is {limit}$"):
        _check_size(limit + 1, n_columns)


@pytest.mark.parametrize("weights", [[1, 2], [1.5, 1.5]])
def test_without_shuffling_weights_give_as_many_rows_as_they_total(weights):
    with pytest.raises(ValueError, match="but X has 3 rows"):
        stochastic_omnitron([[0], [1]], [0, 1], sample_weight=weights, shuffle=False, **OPTIONS)


def test_weights_may_count_up_to_1e18_rows():
    model = stochastic_omnitron([[0], [1]], [0, 1], sample_weight=[5e17, 5e17], **OPTIONS)
    assert len(model.links) == OPTIONS["n_iter"]


def test_flat_pieces_hold_an_index_that_is_one_float_off():
    X, y = np.c_[[-1, -0.5, 0.5, 1]], [0, 0, 1, 1]
    model = isotron(X, y, lipschitz=1e3, radius=1, n_iter=2, step_size=9)
    index = X @ model.coef[1]
    assert_array_equal(model.links[1](np.nextafter(index, 0)), y)


def test_the_seed_decides_the_shuffle():
    X, y = unit_ball_table(50, 3)
    first, again, other = (stochastic_omnitron(X, y, random_state=s, **OPTIONS) for s in (1, 1, 2))
    assert_array_equal(first.coef, again.coef)
    assert not np.array_equal(first.coef, other.coef)


@pytest.mark.parametrize("learner", [isotron, stochastic_omnitron])
@pytest.mark.parametrize("progress", [False, True])
def test_a_progress_bar_shows_only_on_request(learner, progress, capsys):
    learner(*unit_ball_table(50, 3), progress=progress, **OPTIONS)
    assert ("12/12" in capsys.readouterr().err) == progress


@pytest.mark.parametrize("learner", [isotron, stochastic_omnitron])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0.0], [np.nan], [1.0]]}, r"X\[1, 0\] = nan"),
        ({"X": [0.0, 1.0, 2.0]}, "X must be two-dimensional"),
        ({"X": [["a"], ["b"], ["c"]]}, "X must hold real numbers"),
        ({"y": [1, -1, 1]}, r"y\[1\] = -1.0"),
        ({"y": [0, 1]}, "y has 2 entries, but 3"),
        ({"sample_weight": [1, np.nan, 1]}, r"sample_weight\[1\] = nan"),
        ({"lipschitz": 0}, "lipschitz must be above 0"),
        ({"radius": np.inf}, "radius must be finite"),
        ({"n_iter": 1.5}, "n_iter must be an integer"),
        ({"n_iter": 10**12}, "n_iter = 1000000000000"),
        ({"step_size": -1}, "step_size must be at least 0"),
        ({"min_slope": 0.9}, "min_slope = 0.9 would carry a link out"),
        ({"min_slope": 0.2, "X": [[0], [1], [4]]}, "it must be at most 0.125"),
    ],
)
def test_bad_input_is_named(learner, change, message):
    call = {"X": [[0.0], [0.5], [1.0]], "y": [0, 1, 1], "lipschitz": 1, "radius": 1, "n_iter": 2}
    with pytest.raises(ValueError, match=message):
        learner(**call | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_iter": 3}, "some must be left"),
        ({"n_iter": 4, "oracle_sample": ([[1.0]], [1])}, "need a fresh row each, but X has 3"),
        ({"oracle_sample": ([[1.0, 2.0]], [1])}, "oracle_sample has 2 columns"),
        ({"oracle_sample": ([[1.0]], [2])}, r"oracle_sample's y\[0\] = 2"),
        ({"oracle_sample": np.ones((2, 2))}, "oracle_sample must be a tuple"),
        ({"sample_weight": [1.5e18, 1, 1]}, "sample_weight counts rows"),
        ({"sample_weight": [1e17] * 3, "n_iter": 10**16}, "too many heads"),
    ],
)
def test_bad_requests_for_fresh_rows_are_named(change, message):
    call = {"X": [[0.0], [0.5], [1.0]], "y": [0, 1, 1], "lipschitz": 1, "radius": 1, "n_iter": 2}
    with pytest.raises(ValueError, match=message):
        stochastic_omnitron(**call | change)
