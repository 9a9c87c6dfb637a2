"""`OmnitronClassifier`: its certificate, its invariances, and its place in scikit-learn."""

import _thread
import signal
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from omnitron import OmnitronClassifier, omnigap
from omnitron._learner.problem import Problem
from omnitron.links import Logistic, PiecewiseLinear, Probit, Ramp
from omnitron.losses import Costs, Log, Squared
from tests.strategies import samples
from tests.tables import forms_of, logistic_table

# Rounding in sums over rows, magnified by a dozen quasi-Newton steps.
SAME_PATH = 1e-8


def skewed_table(n=6000, seed=0):
    """Correlated, heavy-tailed columns and a link with a floor, which is far from logistic."""
    random = np.random.default_rng(seed)
    X = random.standard_t(4, (n, 6)) @ (np.eye(6) + 0.6)
    return X, (random.random(n) < 0.1 + 0.7 * expit(4 * (X[:, 0] - X[:, 1]) - 3)).astype(float)


def awkward_columns():
    X, y = logistic_table(400, 3)
    nearly_constant = np.where(y > 0, 0.1 + 0.2, 0.3)
    return np.c_[
        X, X[:, 0], X[:, 1] - X[:, 2], np.full(400, 0.1), np.zeros(400), nearly_constant
    ], y


def separable():
    X = logistic_table(300, 4)[0]
    return X, (X[:, 0] + X[:, 1] > 0).astype(float)


def rare():
    X = logistic_table(5000, 5)[0]
    return X, (np.random.default_rng(1).random(5000) < expit(X[:, 0] - 5)).astype(float)


TABLES = {
    "logistic": lambda: logistic_table(3000, 5),
    "skewed": skewed_table,
    "breast cancer": lambda: load_breast_cancer(return_X_y=True),
    "awkward columns": awkward_columns,
    "separable": separable,
    "four points": lambda: (np.array([[0.2], [0.3], [0.6], [0.9]]), np.array([0, 0, 1, 1])),
    "rare positives": rare,
    "noise": lambda: logistic_table(500, 10, signal=0),
    "ties": lambda: (logistic_table(2000, 3)[0].round(), logistic_table(2000, 3)[1]),
    "exclusive or": lambda: (np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])),
    "more columns than rows": lambda: logistic_table(60, 200, signal=9),
    "too wide for a Hessian": lambda: logistic_table(200, 700, signal=9),
}


@pytest.fixture(params=TABLES)
def table(request):
    return TABLES[request.param]()


def positive(model, X):
    return model.predict_proba(X)[:, 1]


def recomputed_omnigap(model, X, y, weights=None):
    Z = StandardScaler().fit(X, sample_weight=weights).transform(X)
    options = {"lipschitz": model.lipschitz, "radius": model.radius_, "sample_weight": weights}
    return omnigap(y, positive(model, X), Z, **options).value


@parametrize_with_checks([OmnitronClassifier()])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options", [{}, {"radius": 0.3}, {"radius": 30}, {"lipschitz": 2}], ids=str
)
def test_the_certificate_is_the_omnigap_of_the_predictions(table, options):
    model = OmnitronClassifier(**options).fit(*table)
    assert model.omnigap_ == pytest.approx(recomputed_omnigap(model, *table), abs=1e-8)


@given(samples(min_rows=2, max_rows=12), st.sampled_from(["auto", 0.5, 5.0]))
def test_the_certificate_holds_on_tiny_weighted_samples(sample, radius):
    X, y = np.r_[sample.x, sample.x[:2]].round(9), np.r_[sample.y, 0, 1]
    weights = np.r_[sample.weights, 1, 1]
    model = OmnitronClassifier(radius=radius).fit(X, y, weights)
    assert model.omnigap_ == pytest.approx(recomputed_omnigap(model, X, y, weights), abs=1e-8)


def test_the_model_is_one_lipschitz_head_inside_the_ball(table):
    model = OmnitronClassifier().fit(*table)
    (link,) = model.model_.links
    assert np.linalg.norm(model.model_.coef[0] * table[0].std(axis=0)) <= model.radius_ * (
        1 + 1e-12
    )
    assert np.all(np.diff(link.values) <= 0.25 * np.diff(link.knots) + 1e-9)  # flat pieces' margin


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_first_step_is_already_inside_the_ball():
    X, y = separable()
    model = OmnitronClassifier(radius=1, max_iter=1).fit(X, y)
    assert np.linalg.norm(model.model_.coef[0] * X.std(axis=0)) == pytest.approx(1)


def test_the_index_bound_holds_every_comparators_action():
    X, y = skewed_table(1000)
    model = OmnitronClassifier().fit(X, y)
    longest_row = np.linalg.norm(StandardScaler().fit_transform(X), axis=1).max()
    assert model.model_.index_bound >= model.radius_ * longest_row


@pytest.mark.parametrize("factor", [2.0**-8, 2.0**8])
@pytest.mark.parametrize("radius", [0.3, 30])
def test_a_steeper_link_on_a_smaller_ball_is_the_same_fit(table, radius, factor):
    plain = OmnitronClassifier(radius=radius).fit(*table)
    steeper = OmnitronClassifier(factor / 4, radius / factor, tol=1e-4 / factor).fit(*table)
    assert steeper.n_iter_ == plain.n_iter_
    assert_allclose(positive(steeper, table[0]), positive(plain, table[0]), atol=SAME_PATH)


def test_probabilities_are_strictly_inside(table):
    p = OmnitronClassifier().fit(*table).predict_proba(np.r_[table[0] * 1e6, -table[0] * 1e6])
    assert np.all((p > 0) & (p < 1))


def test_units_and_row_order_do_not_matter(table):
    X, y = table
    random = np.random.default_rng(0)
    rows, units = random.permutation(len(y)), 10.0 ** random.integers(-200, 200, X.shape[1])
    changed = OmnitronClassifier().fit((X[rows] + 100) * units, y[rows])
    expected = positive(OmnitronClassifier().fit(X, y), X)
    assert_allclose(positive(changed, (X + 100) * units), expected, atol=SAME_PATH)


def test_whole_weights_repeat_rows(table):
    X, y = table
    counts = np.arange(len(y)) % 3 + (len(y) < 10)
    repeated = OmnitronClassifier().fit(X.repeat(counts, axis=0), y.repeat(counts))
    weighted = OmnitronClassifier().fit(X, y, counts)
    assert_allclose(positive(weighted, X), positive(repeated, X), atol=SAME_PATH)


def test_weights_that_sum_to_one_give_the_unweighted_fit(table):
    X, y = table
    shares = OmnitronClassifier().fit(X, y, np.full(len(y), 1 / len(y)))
    assert_allclose(
        positive(shares, X), positive(OmnitronClassifier().fit(X, y), X), atol=SAME_PATH
    )


def test_sparse_input_gives_the_dense_fit(table):
    X, y = table
    X = X * (np.random.default_rng(0).random(X.shape) < 0.7)
    model = OmnitronClassifier().fit(sparse.csr_array(X), y)
    assert_allclose(positive(model, X), positive(OmnitronClassifier().fit(X, y), X), atol=SAME_PATH)


@pytest.mark.parametrize("form", forms_of)
def test_any_form_of_the_table_gives_the_same_fit(form):
    X, y = logistic_table(1100, 5)
    X = np.round(4 * X)
    model = OmnitronClassifier().fit(forms_of[form](X), np.where(y > 0, "yes", "no").tolist())
    expected = positive(OmnitronClassifier().fit(X, y), X)
    assert_allclose(positive(model, forms_of[form](X)), expected, atol=SAME_PATH)


@pytest.mark.parametrize("spread", [12, 200])
def test_weights_of_very_different_sizes_keep_the_certificate(spread):
    X, y = logistic_table(2000, 3)
    weights = 10 ** np.random.default_rng(0).uniform(-spread, 0, 2000)
    model = OmnitronClassifier().fit(X, y, weights)
    assert model.omnigap_ == pytest.approx(recomputed_omnigap(model, X, y, weights), abs=1e-8)


@pytest.mark.parametrize("make", [skewed_table, lambda: logistic_table(20_000, 10)])
def test_with_many_rows_it_matches_logistic_regression_and_the_omnigap_is_small(make):
    X, y = make()
    model, logistic = (
        OmnitronClassifier().fit(X, y),
        make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y),
    )
    assert model.omnigap_ <= 1e-4
    assert model.radius_ >= np.linalg.norm(logistic[-1].coef_)
    assert log_loss(y, positive(model, X)) <= log_loss(y, positive(logistic, X)) + 1e-3


@pytest.mark.parametrize("name", ["breast cancer", "skewed", "logistic", "noise", "rare positives"])
def test_held_out_log_loss_is_near_the_better_of_logistic_and_calibrated(name):
    def held_out(model):
        splits = ShuffleSplit(5, test_size=0.3, random_state=0)
        pipeline = make_pipeline(StandardScaler(), model)
        return -cross_val_score(pipeline, *TABLES[name](), cv=splits, scoring="neg_log_loss").mean()

    calibrated = CalibratedClassifierCV(LogisticRegression(), method="isotonic")
    assert held_out(OmnitronClassifier()) <= 1.05 * min(
        held_out(LogisticRegression()), held_out(calibrated)
    )


def test_few_steps_are_needed(table):
    assert OmnitronClassifier().fit(*table).n_iter_ <= 15


@pytest.mark.parametrize("link", [Logistic(), Probit(), Ramp()], ids=repr)
@pytest.mark.parametrize("radius", [None, 0.5, 20.0])
def test_the_regret_bound_is_the_omnigap_for_the_links_slope(link, radius):
    X, y = skewed_table(1000)
    model = OmnitronClassifier().fit(X, y)
    options = {"lipschitz": link.lipschitz, "radius": radius or model.radius_}
    gap = omnigap(y, positive(model, X), StandardScaler().fit_transform(X), **options)
    assert model.regret_bound(link, radius) == pytest.approx(gap.value, abs=1e-8)


def test_a_link_that_misses_some_predictions_has_a_bound_up_to_the_radius():
    model, narrow = OmnitronClassifier().fit(*separable()), PiecewiseLinear([0, 1], [0.4, 0.6])
    assert model.regret_bound(narrow) == model.omnigap_  # continued at the model's own slope


@pytest.mark.parametrize(
    ("method", "argument"), [("regret_bound", Log()), ("predict_index", [[0]])]
)
def test_an_unfitted_model_says_so(method, argument):
    with pytest.raises(NotFittedError):
        getattr(OmnitronClassifier(), method)(argument)


def test_columns_in_another_order_are_refused():
    X, y = separable()
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="feature names should match"):
        OmnitronClassifier().fit(frame, y).predict(frame[list("dcba")])


def test_no_regret_bound_is_offered_for_other_losses():
    with pytest.raises(TypeError, match="covers matching losses only"):
        OmnitronClassifier().fit(*separable()).regret_bound(Costs())


def test_actions_follow_from_the_probabilities():
    X, y = skewed_table(1000)
    model = OmnitronClassifier().fit(X, y)
    p = positive(model, X)
    assert_array_equal(model.predict_action(X, Log()), p)
    assert_array_equal(model.predict_action(X, Squared()), p)
    assert_array_equal(model.predict_action(X, Logistic()), Logistic().inverse(p))
    assert_array_equal(model.predict_action(X, Costs(false_negative=5)), p > 1 / 6)


def test_the_index_ranks_rows_without_the_links_ties():
    X, y = skewed_table(1000)
    model = OmnitronClassifier().fit(X, y)
    index, p = model.predict_index(X), positive(model, X)
    assert np.all(np.diff(p[np.argsort(index)]) >= 0)
    assert len(np.unique(p)) < len(np.unique(index)) == 1000


@pytest.mark.parametrize(("radius", "expected"), [("auto", 4), (3, 3)])
def test_columns_that_say_nothing_give_the_base_rate_and_no_index(radius, expected):
    X, y = TABLES["exclusive or"]()
    X = np.c_[X, np.ones(4)]
    model = OmnitronClassifier(radius=radius).fit(X, y)
    assert_array_equal([positive(model, X), model.predict_index(X)], [[0.5] * 4, [0] * 4])
    assert (model.omnigap_, model.n_iter_, model.radius_) == (0, 1, expected)
    assert model.regret_bound(Logistic()) == 0


def test_a_fit_cut_short_warns_and_still_tells_the_truth():
    X, y = skewed_table()
    with pytest.warns(ConvergenceWarning, match="after 1 steps") as caught:
        model = OmnitronClassifier(max_iter=1, radius=300).fit(X, y)
    assert (model.n_iter_, caught[0].filename) == (1, __file__)
    assert model.omnigap_ == pytest.approx(recomputed_omnigap(model, X, y), abs=1e-8)


def test_wide_sparse_data_needs_neither_a_dense_copy_nor_a_square_matrix():
    X = sparse.random_array((4000, 30_000), density=1e-3, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=30_000) > 0
    tracemalloc.start()
    OmnitronClassifier().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 30_000 / 4


def test_a_memory_map_is_not_copied(tmp_path):
    X, y = logistic_table(100_000, 50)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    OmnitronClassifier().fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_it_works_in_a_parallel_grid_search_on_a_frame():
    X, y = skewed_table(1000)
    search = GridSearchCV(
        OmnitronClassifier(), {"radius": [0.01, "auto"]}, scoring="neg_log_loss", n_jobs=2
    )
    search.fit(pd.DataFrame(X, columns=list("abcdef")), y)
    assert search.best_params_ == {"radius": "auto"}


@pytest.mark.parametrize("progress", [False, True])
def test_a_progress_bar_shows_only_on_request(progress, capsys):
    OmnitronClassifier(progress=progress).fit(*separable())
    assert ("Omnitron" in capsys.readouterr().err) == progress


def test_ctrl_c_stops_a_fit(monkeypatch, request):
    # A shell's background jobs start with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    sort = Problem.sort
    monkeypatch.setattr(Problem, "sort", lambda *call: (_thread.interrupt_main(), sort(*call))[1])
    model = OmnitronClassifier()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*separable())
    assert not hasattr(model, "model_")


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"radius": "big"}, {}, 'radius, unless "auto", must be a number'),
        ({"lipschitz": np.inf}, {}, "lipschitz must be finite"),
        ({"tol": 0}, {}, "tol must be above 0"),
        ({"max_iter": 0}, {}, "max_iter must be an integer of at least 1"),
        ({}, {"y": [0, 1, 2]}, "Only binary classification"),
        ({}, {"X": [[0], [np.nan], [2]]}, r"X\[1, 0\] = nan"),
        ({}, {"sample_weight": [1, np.nan, 1]}, r"sample_weight\[1\] = nan"),
        ({}, {"sample_weight": [5e49] * 3}, "must be at most 1e.50"),
        ({}, {"sample_weight": [0, 1, 1]}, "sample_weight leaves one class"),
    ],
)
def test_bad_input_is_named(options, change, message):
    with pytest.raises(ValueError, match=message):
        OmnitronClassifier(**options).fit(**{"X": [[0], [1], [2]], "y": [0, 1, 1]} | change)
