"""`MulticalibratedClassifier` repairs what is wrong, and leaves alone what is not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from omnitron import MulticalibratedClassifier
from omnitron.losses import ActionTable
from tests.tables import logistic_table


def population(n, seed=0):
    """Three normal columns, the true probabilities, and labels drawn from them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    truth = expit(1.5 * X[:, 0] - 0.5)
    return X, truth, (random.random(n) < truth).astype(int)


def repaired(X, y, scores, sample_weight=None, **options):
    model = MulticalibratedClassifier(**options).fit(X, y, sample_weight, scores=scores)
    return model.predict_proba(X, scores=scores)[:, 1]


class TestTwoGroupsWithEqualScores:
    groups = np.tile(["A"] * 4 + ["B"] * 4, 1000)
    y = np.tile([1, 1, 1, 0, 0, 0, 0, 1], 1000)
    expected = np.where(groups == "A", 0.75, 0.25)

    @pytest.mark.parametrize("order", [np.arange(8000), np.argsort(y)], ids=["mixed", "by label"])
    def test_each_gets_its_own_rate(self, order):
        p = repaired(self.groups[order, None], self.y[order], np.full(8000, 0.5))
        assert_allclose(p, self.expected[order], atol=0.03)  # four standard errors

    def test_counts_may_stand_for_the_rows(self):
        p = repaired([[0], [0], [1], [1]], [1, 0, 1, 0], [0.5] * 4, [3000, 1000, 1000, 3000])
        assert_allclose(p, [0.75, 0.75, 0.25, 0.25], atol=0.03)

    def test_columns_that_are_not_named_are_not_used(self):
        X = pd.DataFrame({"telling": self.groups, "named": np.arange(8000) // 4000})
        assert_allclose(repaired(X, self.y, np.full(8000, 0.5), group_columns=["named"]), 0.5)

    @pytest.mark.parametrize(
        "column",
        [
            pd.Series(groups, dtype="category"),
            pd.Series(groups).where(groups == "A"),
            pd.Series(groups == "A", dtype="boolean").where(groups == "A"),
            pd.Series(np.where(groups == "A", 1.0, np.nan)),
            pd.Series(np.where(groups == "A", np.inf, -np.inf)),
            pd.Series(pd.to_datetime(np.where(groups == "A", "2020-01-01", "2021-01-01"))),
            pl.Series(groups, dtype=pl.Categorical),
        ],
        ids=["category", "text gaps", "boolean gaps", "NaN", "infinite", "dates", "polars"],
    )
    def test_any_kind_of_column_tells_them_apart(self, column):
        p = repaired(column.rename("group").to_frame(), self.y, np.full(8000, 0.5), max_rounds=0)
        assert_allclose(p, self.expected, atol=0.03)


def test_a_calibrated_model_is_left_as_it_is():
    scores = np.repeat([0.01, 0.1, 0.5], 1000)
    y = np.tile(np.arange(1000), 3) < 1000 * scores
    assert_allclose(repaired(np.zeros((3000, 1)), y, scores), scores, rtol=1e-12)


@pytest.mark.parametrize("weight", [1, 1000], ids=["plain", "survey weights"])
def test_the_truth_is_left_nearly_as_it_is(weight):
    """Chance may pass a test, but then the step is small. Memorised labels would be off by 0.3."""
    X, truth, y = population(4000)
    weights = weight * np.random.default_rng(1).integers(1, 3, 4000) if weight > 1 else None
    assert np.abs(repaired(X, y, truth, weights) - truth).mean() < 0.015


def test_duplicated_rows_are_not_memorised():
    X, truth, y = (np.repeat(part, 8, axis=0) for part in population(3000))
    assert np.abs(repaired(X, y, truth) - truth).mean() < 0.015


def test_a_bias_in_an_intersection_is_found_on_new_rows():
    (X, truth, y), (new, new_truth, _) = population(12000), population(4000, seed=1)

    def scores(X, truth):
        return expit(logit(truth) - 1.5 * (X[:, 1:] > 0.5).all(axis=1))

    model = MulticalibratedClassifier().fit(X, y, scores=scores(X, truth))
    after = model.predict_proba(new, scores=scores(new, new_truth))[:, 1]
    inside = (new[:, 1:] > 0.5).all(axis=1)
    assert np.mean((new_truth - scores(new, new_truth))[inside]) > 0.2
    assert abs(np.mean((new_truth - after)[inside])) < 0.05


def test_a_rare_label_among_hundreds_is_repaired():
    random = np.random.default_rng(0)
    town = np.append(random.integers(0, 300, 9000), [300] * 1000)
    y = random.random(10000) < np.where(town == 300, 0.7, 0.3)
    p = repaired(town.astype(str)[:, None], y, np.full(10000, 0.3), max_rounds=1)
    assert p[-1] == pytest.approx(0.7, abs=0.1)


def test_a_plain_bias_of_a_named_group_is_mended_from_few_rows():
    X, truth, y = population(1500)
    is_member = X[:, 1] > 0.5
    scores = expit(logit(truth) - 0.7 * is_member)
    before, after = (
        np.mean((y - p)[is_member]) for p in (scores, repaired(is_member[:, None], y, scores))
    )
    assert abs(after) < before / 5


def test_no_rounds_still_recalibrates():
    X, truth, y = population(5000)
    p = repaired(X, y, expit(3 * logit(truth) + 1), max_rounds=0)
    assert np.abs(p - truth).mean() < 0.02  # three parameters from 5,000 rows


@pytest.mark.parametrize("scores", [[0.2, 0.3, 0.6, 0.9], [0, 0, 1, 1]])
@pytest.mark.parametrize("copies", [1, 500])
def test_separable_classes_get_probabilities_strictly_inside(scores, copies):
    p = repaired([[0.2], [0.3], [0.6], [0.9]], [0, 0, 1, 1], scores, [copies] * 4, max_rounds=1)
    assert 0 < p[0] <= p[1] < 0.5 < p[2] <= p[3] < 1


class TestTheSameFit:
    X, truth, y = population(4000)
    scores = expit(0.5 * X[:, 0] + X[:, 1])

    @pytest.fixture(scope="class")
    @classmethod
    def plain(cls):
        return repaired(cls.X, cls.y, cls.scores)

    def test_in_any_row_order(self, plain):
        order = np.argsort(self.y)
        assert_array_equal(repaired(self.X[order], self.y[order], self.scores[order]), plain[order])

    def test_with_weights_that_sum_to_one(self, plain):
        assert_array_equal(repaired(self.X, self.y, self.scores, np.full(4000, 1 / 4000)), plain)

    def test_with_both_columns_of_scores_and_text_labels(self, plain):
        scores = np.column_stack([1 - self.scores, self.scores])
        assert_array_equal(repaired(self.X, np.array(["no", "yes"])[self.y], scores), plain)

    def test_with_the_scores_in_a_column(self, plain):
        X = pd.DataFrame(self.X, columns=["a", "b", "c"]).assign(score=self.scores)
        model = MulticalibratedClassifier(score_column="score").fit(X, self.y)
        assert_array_equal(model.predict_proba(X)[:, 1], plain)

    @pytest.mark.parametrize("hold", [sparse.csr_matrix, sparse.coo_array])
    def test_with_a_sparse_table(self, plain, hold):
        assert_array_equal(repaired(hold(self.X), self.y, self.scores), plain)

    def test_with_a_frozen_model(self):
        base = LogisticRegression().fit(self.X[:20], self.y[:20])
        model = MulticalibratedClassifier(FrozenEstimator(base), max_rounds=0).fit(self.X, self.y)
        expected = repaired(self.X, self.y, base.predict_proba(self.X), max_rounds=0)
        assert_array_equal(model.predict_proba(self.X)[:, 1], expected)


def test_whole_weights_equal_repeated_rows():
    X, _, y = population(3000)
    X, counts = X.round(), np.random.default_rng(0).integers(0, 4, 3000)
    weighted = MulticalibratedClassifier().fit(X, y, counts)
    copied = MulticalibratedClassifier().fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    assert weighted.n_rounds_ > 0
    assert_array_equal(weighted.predict_proba(X), copied.predict_proba(X))


@pytest.mark.parametrize("base", [DecisionTreeClassifier(random_state=0), RidgeClassifier()])
def test_an_estimator_is_repaired_on_rows_that_it_has_not_seen(base):
    """A full tree is perfect on its own rows, and off by 0.3 on new ones."""
    (X, _, y), (new, truth, _) = population(4000), population(2000, seed=1)
    model = MulticalibratedClassifier(base, max_rounds=1).fit(X, y)
    assert np.abs(model.predict_proba(new)[:, 1] - truth).mean() < 0.08


@pytest.mark.parametrize("routed", [False, True])
def test_weights_reach_the_last_step_of_a_pipeline(routed):
    (X, _, y), base = population(200), LogisticRegression()
    weights = 1 + 9 * y
    with config_context(enable_metadata_routing=routed):
        base = base.set_fit_request(sample_weight=True) if routed else base
        pipeline = make_pipeline("passthrough", make_pipeline(base))
        model = MulticalibratedClassifier(pipeline, max_rounds=0).fit(X, y, weights)
    assert_array_equal(model.estimator_[-1][-1].coef_, base.fit(X, y, weights).coef_)


def test_an_estimator_that_takes_no_weights_draws_a_warning():
    X, y = logistic_table(20, 2)
    with pytest.warns(UserWarning, match="takes no sample_weight") as caught:
        MulticalibratedClassifier(KNeighborsClassifier()).fit(X, y, np.ones(20))
    assert caught[0].filename == __file__


def test_two_rows_of_a_class_are_enough_to_fit_an_estimator():
    X, y = np.c_[:6], [0, 0, 0, 0, 1, 1]
    assert MulticalibratedClassifier(LogisticRegression()).fit(X, y).predict(
        [[0], [9]]
    ).tolist() == [0, 1]


@pytest.mark.parametrize("name", ["team", 0])
def test_one_group_column_needs_no_list(name):
    X = pd.DataFrame({"team": ["a", "a", "b", "b"]})
    p = repaired(X, [0, 1, 0, 1], [0.5] * 4, [300, 100, 100, 300], group_columns=name, max_rounds=0)
    assert_allclose(p, [0.25, 0.25, 0.75, 0.75], atol=0.03)  # the shrinkage of 400 rows


def test_scores_of_zero_and_one_are_moved_in_by_1e_9():
    assert_allclose(logit(repaired([[0], [0]], [0, 1], [0, 1])), logit([1e-9, 1 - 1e-9]))


def test_even_huge_log_odds_give_probabilities_strictly_inside():
    model = MulticalibratedClassifier().fit([[0], [0]], [0, 1])
    model._repair = lambda codes, odds: np.array([-999.0, 999])
    assert np.all(model.predict_proba([[0], [0]]) > 0)


def test_ready_made_scores_can_be_cross_validated():
    X, truth, y = population(1000)
    model = MulticalibratedClassifier(score_column=-1, max_rounds=0)
    assert cross_val_score(model, np.column_stack([X, 1 - truth]), y).mean() > 0.7


def test_actions_and_labels_follow_the_repaired_probabilities():
    X, scores = [["old"], ["new"], [None]], [0.05, 0.3, 0.9]
    model = MulticalibratedClassifier().fit([["old"]] * 2, ["good", "risky"], scores=[0.5, 0.5])
    loan = ActionTable({"approve": (0, 5), "review": (0.4, 0.4), "refuse": (1, 0)})
    assert model.predict_action(X, loan, scores=scores).tolist() == ["approve", "review", "refuse"]
    assert model.predict(X, scores=scores).tolist() == ["good", "good", "risky"]


FRAME = pd.DataFrame({"age": [20, 30, 40, 50], "score": [0.1, 0.2, 0.3, 0.4]})
OTHER_CLASSES = FrozenEstimator(LogisticRegression().fit(FRAME, [1, 2, 1, 2]))


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, {"scores": [0, 0, 2, 1]}, r"scores\[2\] = 2.0"),
        ({}, {"scores": [0.5]}, "scores has 1 entries"),
        ({}, {"scores": np.full((4, 2), 0.5008)}, "scores must be one-dimensional"),
        ({}, {"y": [0, 1]}, "y has 2 entries"),
        ({}, {"sample_weight": [1, 1, 1, np.nan]}, r"sample_weight\[3\] = nan"),
        ({}, {"X": FRAME[:0], "y": []}, "X has no rows"),
        ({}, {"X": FRAME[["age", "age"]]}, "distinct column names"),
        ({"score_column": "score"}, {"scores": [0.5] * 4}, "give the model to repair once"),
        ({"score_column": "age"}, {}, r"score_column\[0\] = 20.0"),
        ({"group_columns": ["sex"]}, {}, "group_columns has 'sex', but X has the columns"),
        ({"group_columns": [True, False]}, {}, "group_columns has True"),
        ({"estimator": LinearRegression()}, {}, "must have predict_proba or decision_function"),
        ({"estimator": LogisticRegression()}, {"y": [0, 0, 0, 1]}, "only 1 sample of a class"),
        ({"estimator": OTHER_CLASSES}, {}, r"estimator has the classes \[1 2\]"),
        ({"max_rounds": -1}, {}, "max_rounds must be an integer"),
    ],
)
def test_bad_input_is_named(options, change, message):
    with pytest.raises(ValueError, match=message):
        MulticalibratedClassifier(**options).fit(**{"X": FRAME, "y": [0, 1, 0, 1]} | change)


def test_predictions_need_the_same_source_of_scores_as_the_fit():
    plain = MulticalibratedClassifier().fit(FRAME, [0, 1, 0, 1])
    with pytest.raises(ValueError, match="fit was given none"):
        plain.predict_proba(FRAME, scores=FRAME.score)
    with pytest.raises(ValueError, match="predictions need scores too"):
        clone(plain).fit(FRAME, [0, 1, 0, 1], scores=FRAME.score).predict_proba(FRAME)


def test_text_in_a_column_of_numbers_is_refused():
    model = MulticalibratedClassifier().fit(FRAME, [0, 1, 0, 1])
    with pytest.raises(ValueError, match=r"X\['age'\] must hold numbers"):
        model.predict_proba(FRAME.assign(age="?"))


def test_a_wide_sparse_table_needs_its_group_columns_named():
    X, y, scores = sparse.eye_array(1000, 10**6, format="csr"), np.arange(1000) % 2, [0.5] * 1000
    with pytest.raises(ValueError, match="name a few in the classifier's group_columns"):
        repaired(X, y, scores)
    assert_allclose(repaired(X, y, scores, group_columns=[0], max_rounds=0), 0.5)


@pytest.mark.parametrize(
    "hold",
    [lambda days: days.tz_localize("Asia/Tokyo"), lambda days: days.date],
    ids=["with a time zone", "date objects"],
)
def test_dates_after_the_fit_continue_the_last_days(hold):
    days = pd.DataFrame({"day": hold(pd.date_range("2020-01-01", periods=1100))})
    y = np.arange(1000) >= 800
    model = MulticalibratedClassifier(max_rounds=1).fit(days[:1000], y)
    assert model.predict(days[1000:]).all()
