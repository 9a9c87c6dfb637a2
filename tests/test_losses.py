"""Each loss has the value that the reference gives it, and no action beats its best action."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from omnitron._action_search import _best_line
from omnitron.losses import (
    Absolute,
    ActionTable,
    Costs,
    Custom,
    Hinge,
    Log,
    Pinball,
    Squared,
    as_loss,
)
from omnitron_reference import losses as reference
from tests.strategies import arrays, between, probabilities, weights
from tests.tables import array_forms

ROUNDING = 1e-12  # a few operations on numbers of order ten
SEARCH = 1e-7  # the share of its range to which Custom promises to place an action

real_twins = st.sampled_from(
    [(Squared(), reference.squared), (Absolute(), reference.absolute)]
) | probabilities.map(lambda q: (Pinball(q), reference.pinball(q)))
twins = real_twins | st.sampled_from(
    [
        (Log(), reference.log),
        (Hinge(), reference.hinge),
        (Costs(false_positive=1, false_negative=5), reference.costs(1, 5)),
    ]
)
LOAN = ActionTable({"approve": (0, 5), "review": (0.4, 0.4), "refuse": (1, 0)})
EVERY_KIND = [
    Squared(),
    Absolute(),
    Pinball(0.9),
    Log(),
    Hinge(),
    Costs(),
    LOAN,
    Custom(reference.squared, bounds=(0, 1)),
    Custom(reference.squared, actions=[0, 0.5, 1]),
]


@st.composite
def distributions(draw):
    n = draw(st.integers(1, 6))
    mass = draw(weights(n))
    return draw(arrays(between(-3.0, 3.0), n)), mass / mass.sum()


@given(twins, probabilities, probabilities)
def test_expected_loss_equals_the_reference(twin, p, action):
    loss, formula = twin
    assert_allclose(
        loss.expected(p, action), reference.bernoulli_loss(formula, p, action), atol=ROUNDING
    )


@given(real_twins, between(-3.0, 3.0), between(-3.0, 3.0))
def test_a_real_label_is_taken_at_face_value(twin, y, action):
    loss, formula = twin
    assert_allclose(loss(y, action), formula(y, action), atol=ROUNDING)


@pytest.mark.parametrize("loss", [Log(), Hinge(), Costs(false_negative=3)], ids=repr)
def test_a_fractional_binary_label_mixes_the_two_losses(loss):
    assert loss(0.25, 0.4) == pytest.approx(0.25 * loss(1, 0.4) + 0.75 * loss(0, 0.4))


def test_log_loss_of_a_certain_prediction_is_zero_or_infinite():
    assert_array_equal(Log()([0, 1, 1, 0], [0, 1, 0, 1]), [0, 0, np.inf, np.inf])


@pytest.mark.parametrize("label", [0, 1])
def test_a_label_that_cannot_occur_costs_nothing_beside_finite_losses(label):
    assert_array_equal(Log()(label, [label, 0.5]), [0, np.log(2)])


@given(twins, probabilities)
def test_no_action_beats_the_best_action(twin, p):
    loss, formula = twin
    rivals = np.linspace(-2 if loss == Hinge() else 0, 1, 301)
    least = reference.bernoulli_loss(formula, p, rivals).min()
    assert reference.bernoulli_loss(formula, p, loss.best_action(p)) <= least + ROUNDING


@given(real_twins, distributions(), st.booleans())
def test_best_action_under_a_distribution_equals_the_reference(twin, distribution, by_search):
    (loss, formula), (labels, chances) = twin, distribution
    loss = Custom(formula, bounds=(-3, 4)) if by_search else loss
    (action,) = loss.best_action_under(labels, [chances])
    best = reference.best_action(formula, labels, chances, -3, 4)
    risks = [reference.risk(formula, labels, chances, each) for each in (action, best)]
    assert risks[0] == pytest.approx(risks[1], abs=ROUNDING)


@pytest.mark.parametrize("loss", EVERY_KIND, ids=lambda loss: type(loss).__name__)
class TestEveryLoss:
    p = np.array([0, 0.0625, 0.25, 0.5, 0.875, 1])

    def test_a_distribution_on_0_and_1_is_a_probability(self, loss):
        table = np.column_stack([self.p, 1 - self.p])
        by_table, by_p = loss.best_action_under([1, 0], table), loss.best_action(self.p)
        assert_allclose(loss.expected(self.p, by_table), loss.expected(self.p, by_p), atol=ROUNDING)

    @pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
    def test_actions_have_the_shape_of_p(self, loss, shape):
        assert loss.best_action(np.full(shape, 0.3)).shape == shape

    def test_actions_do_not_share_memory_with_p(self, loss):
        assert not np.shares_memory(loss.best_action(self.p), self.p)

    def test_the_form_of_p_does_not_matter(self, loss):
        p = np.array([0.0, 1.0, 1.0])
        for form in array_forms.values():
            assert_array_equal(loss.best_action(form(p)), loss.best_action(p))

    def test_it_pickles(self, loss):
        twin = pickle.loads(pickle.dumps(loss))
        assert_array_equal(twin.best_action(self.p), loss.best_action(self.p))

    @pytest.mark.parametrize("bad", [1.5, -0.1, np.nan])
    def test_p_must_be_a_probability(self, loss, bad):
        with pytest.raises(ValueError, match=r"p\[1\] = .* must lie in \[0, 1\]"):
            loss.best_action([0.5, bad])


def test_ties_go_to_the_smallest_action():
    tied = [Absolute(), Hinge(), Costs(), Pinball(0.5)]
    assert [loss.best_action(0.5) for loss in tied] == [0, -1, 0, 0]


@pytest.mark.parametrize(("q", "expected"), [(0, 2), (1, 3)])
def test_extreme_quantiles_are_labels_that_occur(q, expected):
    assert Pinball(q).best_action_under([1, 2, 3, 4], [[0, 0.3, 0.7, 0]]) == expected


@pytest.mark.parametrize(
    ("loss", "expected"),
    [(Hinge(), [-1, -1, 1, 1]), (Pinball(0), [0, 0, 0, 1]), (Pinball(1), [0, 1, 1, 1])],
    ids=repr,
)
def test_actions_on_binary_labels_stay_within_the_labels_range(loss, expected):
    assert_array_equal(loss.best_action([0, 0.1, 0.9, 1]), expected)


@given(st.integers(1, 9).flatmap(lambda k: arrays(st.integers(-4, 4), k, 2)))
def test_the_envelope_of_lines_gives_a_best_action_for_every_probability(table):
    p = np.arange(65) / 64
    expected = np.outer(1 - p, table[:, 0]) + np.outer(p, table[:, 1])
    chosen = expected[np.arange(65), _best_line(table, p)]
    assert_allclose(chosen, expected.min(axis=1), atol=ROUNDING)


def test_the_last_quantile_is_the_largest_label_however_the_chances_round():
    table = np.random.default_rng(0).dirichlet(np.ones(9), 99)
    assert_array_equal(Pinball(1).best_action_under(np.arange(9), table), 8)


@pytest.mark.parametrize(("cost", "expected"), [(0, [1, 1]), (0.5, [1, 1]), (3, [0, 1])])
def test_a_dearer_false_positive_needs_a_higher_probability(cost, expected):
    assert_array_equal(Costs(false_positive=cost).best_action([0.5, 0.8]), expected)


def test_a_list_of_names_of_mixed_types_is_scored():
    table = ActionTable({1: (0, 1), "ask": (0.25, 0.25)})
    custom = Custom(lambda y, action: np.where(action == 1, y, 0.25), actions=[1, "ask"])
    assert table(1, [1, "ask"]).tolist() == custom(1, [1, "ask"]).tolist() == [1, 0.25]


def test_hinge_loss_on_both_sides_of_both_kinks():
    assert_array_equal(Hinge()([[0], [1]], [-2, -0.5, 2]), [[0, 0.5, 3], [3, 1.5, 0]])


@pytest.mark.parametrize(("names", "kind"), [([0.5, 1], "f"), (["a", "b"], "U"), ([1, "b"], "O")])
def test_actions_of_one_type_come_in_an_array_of_that_type(names, kind):
    assert ActionTable(dict.fromkeys(names, (0, 1))).best_action([0.5]).dtype.kind == kind


def test_a_loss_of_minus_infinity_is_refused():
    with pytest.raises(ValueError, match=r"function\(0.0, 0.0\) = -inf"):
        Custom(lambda y, action: np.log(action), bounds=(0, 1)).best_action(0.5)


def test_rows_that_nearly_sum_to_one_are_normalised():
    assert_allclose(Squared().best_action_under([2, 2], [[0.5, 0.500009]]), 2, rtol=ROUNDING)


def test_rounding_does_not_lift_a_probability_above_one():
    table = np.random.default_rng(0).dirichlet(np.ones(9), 99)
    assert Log().best_action_under(np.ones(9), table).max() == 1


def test_a_custom_loss_refuses_a_missing_action():
    with pytest.raises(ValueError, match="action must not be NaN"):
        Custom(reference.squared, bounds=(0, 1))(0, np.nan)


def test_costs_may_differ_by_row():
    costs = Costs(false_positive=1, false_negative=[1, 3, 20])
    assert_array_equal(costs.best_action([0.3, 0.3, 0.04]), [0, 1, 0])
    assert_array_equal(costs([1, 1, 0], [0, 0, 1]), [1, 3, 1])


@given(st.integers(1, 6).flatmap(lambda k: arrays(st.integers(-4, 4), k, 2)))
def test_a_table_picks_the_first_of_its_best_actions(table):
    p = np.arange(65) / 64  # sums of these are exact, so a tie is a true tie
    expected = np.argmin(np.outer(1 - p, table[:, 0]) + np.outer(p, table[:, 1]), axis=1)
    assert_array_equal(ActionTable(dict(enumerate(table))).best_action(p), expected)


def test_a_table_scores_its_named_actions():
    assert_allclose(LOAN([1, 0, 0.5], ["approve", "refuse", "approve"]), [5, 1, 2.5])


def test_a_table_returns_names_of_mixed_types_unchanged():
    table = ActionTable({1: (0, 1), "ask": (0.3, 0.3), None: (1, 0)})
    actions = table.best_action([0, 0.5, 1])
    assert actions.tolist() == [1, "ask", None]
    assert_allclose(table([1, 1, 1], actions), [1, 0.3, 0])


def test_a_table_may_have_other_labels():
    stock = ActionTable({"few": (0, 2, 9), "many": (4, 1, 0)}, labels=(10, 20, 30))
    actions = stock.best_action_under([30, 10], [[0.1, 0.9], [0.5, 0.5]])
    assert actions.tolist() == ["few", "many"]
    assert_array_equal(stock([20, 10], actions), [2, 4])


@pytest.mark.parametrize("n", [100, 100_000], ids=["searched", "interpolated"])
class TestCustom:
    def test_it_finds_a_smooth_minimum(self, n):
        p = np.linspace(1e-3, 1 - 1e-3, n)
        logistic = Custom(lambda y, t: np.logaddexp(0, t) - y * t, bounds=(-20, 20))
        assert_allclose(logistic.best_action(p), logit(p), rtol=0, atol=40 * SEARCH)

    def test_it_finds_kinks_between_grid_points(self, n):
        p = np.linspace(0.01, 0.99, n)
        pinball = Custom(reference.pinball(0.3), bounds=(-0.7, 2.1))
        assert_allclose(pinball.best_action(p), p > 0.7, rtol=0, atol=2.8 * SEARCH)

    def test_it_finds_the_deeper_of_two_valleys(self, n):
        p = np.linspace(0.01, 0.99, n)
        wells = Custom(lambda y, t: np.minimum((t - y) ** 2, 0.04), bounds=(-1, 2.1))
        assert_allclose(wells.best_action(p), p > 0.5, rtol=0, atol=3.1 * SEARCH)

    def test_it_allows_infinite_losses(self, n):
        p = np.linspace(0, 1, n)
        assert_allclose(Custom(reference.log, bounds=(0, 1)).best_action(p), p, rtol=0, atol=SEARCH)

    def test_it_never_tries_an_action_out_of_bounds(self, n):
        def falling(y, action):
            assert np.all((action >= 0) & (action <= 1))
            return (1 - y - action) ** 2

        p = np.linspace(0, 1, n)
        assert_allclose(Custom(falling, bounds=(0, 1)).best_action(p), 1 - p, rtol=0, atol=SEARCH)

    def test_it_finds_a_minimum_within_the_first_step_of_its_grid(self, n):
        p = np.linspace(0, 1e-4, n)
        squared = Custom(reference.squared, bounds=(0, 1))
        assert_allclose(squared.best_action(p), p, rtol=0, atol=SEARCH)

    def test_it_is_never_worse_than_its_grid_of_4097(self, n):
        needle = Custom(lambda y, action: action != 7, bounds=(0, 4096))
        assert_array_equal(needle.best_action(np.linspace(0, 1, n)), 7)

    def test_it_leaves_its_grid_only_for_a_lower_loss(self, n):
        flat = Custom(lambda y, action: 0 * y, bounds=(2, 3))
        assert_array_equal(flat.best_action(np.linspace(0, 1, n)), 2)

    def test_it_stays_within_its_bounds(self, n):
        p = np.linspace(0, 1, n)
        actions = Custom(reference.squared, bounds=(0.2, 0.6)).best_action(p)
        assert (actions.min(), actions.max()) == (0.2, 0.6)


def test_custom_takes_few_evaluations_for_each_of_many_probabilities():
    sizes = []

    def counted(y, action):
        sizes.append(y.size)
        return (y - action) ** 2

    Custom(counted, bounds=(0, 1)).best_action(np.linspace(0, 1, 500_000))
    assert sum(sizes) < 15 * 500_000  # a search for each would take 122


def test_custom_chooses_among_named_actions():
    umbrella = Custom(
        lambda y, action: np.where(action == "take", 1, 4 * y), actions=["take", "no"]
    )
    assert umbrella.best_action([0.2, 0.3]).tolist() == ["no", "take"]


def test_custom_says_what_to_do_with_a_function_of_scalars():
    with pytest.raises(ValueError, match=r"numpy\.vectorize"):
        Custom(lambda y, action: max(y, action), bounds=(0, 1)).best_action(0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pinball(90), "q must be at most 1"),
        (lambda: Costs(false_positive=-1), "false_positive must not be negative"),
        (lambda: Costs(false_negative=[1, 2]).best_action([0.5]), "false_negative has 2 entries"),
        (lambda: Costs(false_positive=[1, 2]).best_action([[0.5], [0.5]]), r"shape \(2, 1\)"),
        (lambda: Costs(false_negative=[1, 2])([1], [0]), "false_negative has 2 entries"),
        (lambda: Hinge()([-1, 1], [0, 0]), r"y\[0\] = -1.0"),
        (lambda: Log()(1, 2.0), r"action must lie in \[0, 1\]"),
        (lambda: Squared()(1, np.nan), "action must not be NaN"),
        (lambda: Log().best_action_under([0, 1.5], [[0.5, 0.5]]), "a loss on binary labels"),
        (lambda: Squared().best_action_under([0, 7], [[0.5, 0.500015]]), "row sums"),
        (lambda: Squared().best_action_under([0, 7], [[0.5, 0.4]]), "row sums"),
        (lambda: Squared().best_action_under([0, 7], [0.5, 0.5]), "a row for each distribution"),
        (lambda: ActionTable([[0, 1]]), "table must be a dict"),
        (lambda: ActionTable({"a": (0, 1, 2)}), r"table\['a'\] has 3 entries"),
        (lambda: ActionTable({"a": (0, 1)}, labels=(1, 1)), "labels must be distinct"),
        (lambda: LOAN(1, ["approve", "wait"]), "no action 'wait'"),
        (lambda: LOAN.best_action_under([2], [[1]]), "no label 2.0"),
        (lambda: Custom(np.subtract), "give one of bounds"),
        (lambda: Custom(np.subtract, bounds=(1, 1)), "low < high"),
        (lambda: Custom(np.subtract, bounds=(0, np.inf)), "bounds must be finite"),
        (lambda: Custom(np.subtract, actions=[]), "at least one action"),
        (lambda: Custom(lambda y, t: 1.0, bounds=(0, 1)).best_action(0), "a loss for each entry"),
        (lambda: Custom(np.divide, bounds=(0, 1)).best_action(0), r"function\(0.0, 0.0\) = nan"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("loss", "advice"),
    [(Squared, "make an instance"), ("squared", "is 'squared'"), (reference.squared, "Custom")],
)
def test_what_is_not_a_loss_gets_advice(loss, advice):
    with pytest.raises(TypeError, match=advice):
        as_loss(loss)
