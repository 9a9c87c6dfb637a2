"""`MultiIndexModel`: predictions and actions."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from omnitron import MultiIndexModel, isotron
from omnitron._link_table import LinkTable
from omnitron.links import Logistic, PiecewiseLinear, Probit, Ramp
from omnitron.losses import Costs, Log, Squared
from omnitron_reference import links as reference
from tests.tables import logistic_table

ROUNDING = 1e-12  # sums over a few hundred heads, of actions up to 10


def random_model(n_heads, n_columns, ends=(0.0, 1.0)):
    random = np.random.default_rng(0)
    links = [
        PiecewiseLinear(
            np.sort(random.normal(size=k + 2)), np.sort([*ends, *random.uniform(*ends, k)])
        )
        for k in random.integers(0, 20, n_heads)
    ]
    coef = random.normal(size=(n_heads, n_columns))
    return MultiIndexModel(coef, links, random.random(n_heads), lipschitz=1, index_bound=2)


@pytest.mark.parametrize(
    ("n_rows", "n_heads"), [(0, 2), (1, 300), (1024, 65), (2500, 300), (150_000, 1)]
)
def test_each_head_is_its_link_on_its_index(n_rows, n_heads):
    model, X = random_model(n_heads, 15), logistic_table(n_rows, 15)[0]
    pairs = zip(model.coef, model.links, strict=True)
    expected = np.column_stack([np.interp(X @ w, link.knots, link.values) for w, link in pairs])
    assert_allclose(model.predict_heads(X), expected, atol=1e-9)  # links are as steep as 1e5
    assert_allclose(model.predict_mean(X), expected @ model.head_weights, atol=1e-9)


@pytest.mark.parametrize("name", ["Logistic", "Probit", "Ramp"])
def test_heads_that_reach_0_or_1_act_through_the_continued_link(name):
    model, X = random_model(30, 3), logistic_table(200, 3)[0]
    continued = reference.Continued(getattr(reference, name)(), 2, 1)
    action = model.predict_action(X, {"Logistic": Logistic, "Probit": Probit, "Ramp": Ramp}[name]())
    assert_allclose(
        action, continued.inverse(model.predict_heads(X)) @ model.head_weights, atol=ROUNDING
    )


def test_heads_inside_the_links_range_act_through_the_link_itself():
    model, X = random_model(30, 3, ends=(0.001, 0.999)), logistic_table(200, 3)[0]
    logits = Logistic().inverse(model.predict_heads(X)) @ model.head_weights
    assert_allclose(model.predict_action(X, Logistic()), logits, atol=ROUNDING)


def test_a_link_that_stays_near_one_half_is_continued_and_not_clipped():
    X, y, masses = [[-1], [-0.01], [0.01], [1]], [0, 1, 0, 1], [0.26, 0.24, 0.24, 0.26]
    options = {"lipschitz": 0.01, "radius": 1, "n_iter": 4000, "step_size": 0.05}
    model = isotron(X, y, sample_weight=masses, **options)
    link = PiecewiseLinear([-1, 1], [0.5 - 1e-6, 0.5 + 1e-6])
    losses = model.acting_link(link).matching_loss(model.predict_action(X, link), y)
    assert losses @ masses < link.matching_loss(np.ravel(X), y) @ masses < -0.25


@pytest.mark.parametrize("n_heads", [1, 30])
def test_log_loss_acts_as_the_logistic_link_and_stays_finite(n_heads):
    model, X = random_model(n_heads, 3), 100 * logistic_table(200, 3)[0]
    action = model.predict_action(X, Log())
    assert_allclose(action, Logistic()(model.predict_action(X, Logistic())), atol=ROUNDING)
    assert np.all((action > 0) & (action < 1))


def constant_heads(values, weights=None):
    links = [PiecewiseLinear([0], [value]) for value in values]
    return MultiIndexModel(np.zeros((len(links), 1)), links, weights, lipschitz=1, index_bound=2)


def test_log_loss_averages_the_logits_of_two_heads():
    assert constant_heads([0.5, 0.9]).predict_action([[0]], Log()) == pytest.approx(0.75)


@pytest.mark.parametrize("end", [0, 1])
def test_one_head_that_reaches_an_end_continues_the_link(end):
    action = constant_heads([end, 0.5]).predict_action([[0]], Logistic())
    assert action == pytest.approx((2 + Logistic()(-2)) * (end - 0.5))


@pytest.mark.parametrize(
    ("values", "link", "is_continued"),
    [
        ([0.25, 0.75], Ramp(), False),
        ([0.5, 0], Ramp(), True),
        ([1, 0.5], Ramp(), True),
        ([0.25, 0.75], PiecewiseLinear([0, 1], [0.25, 0.75]), False),
        ([0.25, 0.75], PiecewiseLinear([0, 1], [0.25, 0.5]), True),
    ],
)
def test_a_link_is_continued_if_any_head_reaches_an_end_or_leaves_its_range(
    values, link, is_continued
):
    assert (constant_heads(values).acting_link(link) is not link) == is_continued


def test_one_head_inside_acts_under_log_loss_with_its_very_probability():
    model, X = random_model(1, 3, ends=(0.1, 0.9)), logistic_table(200, 3)[0]
    assert_array_equal(model.predict_action(X, Log()), model.predict_mean(X))


def test_there_may_be_more_heads_than_a_tile_holds():
    n = 70_000
    links = LinkTable(np.zeros(n), np.linspace(0, 1, n), np.arange(n + 1))
    model = MultiIndexModel(np.zeros((n, 1)), links, lipschitz=1, index_bound=1)
    assert_array_equal(model.predict_heads([[0]]), [links.values])


def test_one_column_of_millions_of_rows_is_shared_among_threads():
    model, X = constant_heads([0.25]), np.zeros((2**21, 1))
    assert np.all(model.predict_heads(X) == 0.25)
    assert np.all(model.predict_mean(X) == 0.25)


def test_the_extremes_are_over_every_knot_of_every_link():
    table = LinkTable.of([([0, 1, 2], [0.5, 0.5, 0.75]), ([0, 1], [0.25, 0.5])])
    assert_array_equal(table.extremes(), [0.25, 0.75])


@pytest.mark.parametrize(
    ("knots", "starts", "message"),
    [([0, 1, 2], [0, 2, 2, 3], "starts must increase"), ([0, 1, 1], [0, 3], "increase within")],
)
def test_a_table_has_no_empty_link_and_no_repeated_knot(knots, starts, message):
    with pytest.raises(ValueError, match=message):
        LinkTable(knots, [0, 0.5, 1], starts)


def test_one_link_of_another_kind_is_refused():
    with pytest.raises(TypeError, match="must all be PiecewiseLinear"):
        MultiIndexModel([[1], [2]], [Ramp(), Logistic()], lipschitz=1, index_bound=1)


def test_the_index_bound_may_be_zero():
    assert MultiIndexModel([[0]], [Ramp()], lipschitz=1, index_bound=0).index_bound == 0


def test_rounding_in_the_weights_does_not_lift_the_mean_above_one():
    for weights in np.random.default_rng(0).random((30, 9)):
        assert constant_heads([1] * 9, weights).predict_mean([[0]]) <= 1


def test_other_losses_act_on_the_mean():
    model, X = random_model(30, 3), logistic_table(200, 3)[0]
    mean, costs = model.predict_mean(X), np.linspace(0, 2, 200)
    assert_array_equal(model.predict_action(X, Squared()), mean)
    assert_array_equal(
        model.predict_action(X, Costs(false_positive=costs)), mean > costs * (1 - mean)
    )


def test_acting_needs_far_less_memory_than_rows_times_heads():
    model, X = random_model(500, 2), logistic_table(20_000, 2)[0]
    tracemalloc.start()
    model.predict_action(X, Logistic())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 500 * 20_000 / 4


def test_links_index_like_a_list():
    links = random_model(5, 2).links
    assert_array_equal(links[-1].knots, links[3:][1].knots)
    with pytest.raises(IndexError):
        links[5]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3]], "X has 3 columns, but 2"),
        ([[1, 2], [3, np.nan]], r"X\[1, 1\] = nan"),
        (sparse.csr_array([[0, 2], [np.inf, 0]]), r"X\[1, 0\] = inf"),
        ([[1.7e308, -1.7e308], [1.7e308, 1.7e308]], "so large that they overflow"),
    ],
)
def test_bad_rows_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        random_model(5, 2).predict_mean(X)


def test_coef_and_links_must_match():
    with pytest.raises(ValueError, match="coef must have a row for each"):
        MultiIndexModel([[1.0], [2.0]], [Ramp()], lipschitz=1, index_bound=1)
