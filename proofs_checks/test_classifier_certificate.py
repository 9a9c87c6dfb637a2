"""`OmnitronClassifier` finds the one head that the theory promises, and certifies it truly."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from omnitron import OmnitronClassifier
from omnitron_reference.population import Population
from proofs_checks.bounds import about, assert_at_most
from proofs_checks.definitions import gradient, regret
from proofs_checks.experiments import populations
from proofs_checks.implementations import Fast, Reference
from tests import strategies as some


@st.composite
def fits(draw):
    """A sample in standardised columns, and a classifier fitted to it, settled or not."""
    sample = draw(some.samples(min_rows=2, allow_zero_mass=False))
    sample.y[:2] = 0, 1
    weights = sample.weights * draw(st.sampled_from([1, 100]))
    centred = sample.x - sample.mean(sample.x)
    varies = np.ptp(sample.x, axis=0) > 0
    x = centred / np.where(varies, np.sqrt(sample.mean(centred**2)), np.inf)
    model = OmnitronClassifier(
        draw(some.lipschitz_constants),
        draw(st.just("auto") | some.radii),
        max_iter=draw(st.sampled_from([200, 1, 3])),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return Population(x, sample.y, weights), model.fit(x, sample.y, weights)


@given(fits())
def test_the_reported_omnigap_is_the_exact_one(fit):
    sample, model = fit
    p = model.predict_proba(sample.x)[:, 1]
    limits = {"lipschitz": model.lipschitz, "radius": model.radius_}
    assert model.omnigap_ == about(Reference().omnigap(sample, p, **limits))


@given(fits())
def test_the_classifier_never_predicts_zero_or_one(fit):
    sample, model = fit
    assert model.predict_proba(np.vstack([1e6 * sample.x, -1e6 * sample.x])).min() > 0


@given(fits(), some.lipschitz_constants.flatmap(some.links), some.radii, some.between(-3.0, 3.0))
def test_the_regret_bound_holds_for_any_link_radius_and_intercept(fit, link, radius, intercept):
    """The comparator leans against the gradient, as far as the radius lets it."""
    (sample, model), link = fit, Fast().link(link)
    g = gradient(sample, model.predict_proba(sample.x)[:, 1])
    comparator = intercept - radius * sample.x @ g / (np.linalg.norm(g) or 1)
    lost = regret(sample, link, model.predict_action(sample.x, link), comparator)
    assert_at_most(lost, model.regret_bound(link, radius))


@pytest.mark.parametrize("radius", [0.5, 2.0, 20.0])
@pytest.mark.parametrize("n_features", [3, 10])
def test_the_classifier_finds_one_head_with_no_omnigap(n_features, radius):
    """No theorem says that it must. With this many rows the penalties are negligible."""
    population = populations.agnostic(200, n_features)
    limits = {"lipschitz": 0.25, "radius": radius}
    model = populations.fit_to_population(population, rows_each=10**5, **limits)
    heads = model.model_.predict_heads(population.x)
    assert heads.shape == (200, 1)
    assert Reference().omnigap(population, heads, **limits) <= 2 * model.tol
