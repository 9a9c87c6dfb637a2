"""The reference and the fast path behind one interface, so that a check is written once.

Both take the reference's populations and links, and give their answers on the population's rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import omnitron
from omnitron import metrics
from omnitron.multicalibration import Linear, calibrated_multiaccuracy, multicalibrate
from omnitron_reference import (
    calibration,
    exact,
    isotron,
    links,
    losses,
    multicalibration,
    omnigap,
    one_dimension,
)
from omnitron_reference.population import Array, index
from proofs_checks.definitions import as_sample


class Run(NamedTuple):
    coef: Array  # (heads, d)
    heads: Array  # (n, heads)
    action: Callable[[links.Link], Array]  # the post-processing for a continued link


class Loss(NamedTuple):
    """One convex loss in both forms."""

    reference: losses.Loss
    fast: omnitron.losses.Loss


SQUARED = Loss(losses.squared, omnitron.losses.Squared())
ABSOLUTE = Loss(losses.absolute, omnitron.losses.Absolute())
HINGE = Loss(losses.hinge, omnitron.losses.Hinge())


def pinball(q):
    return Loss(losses.pinball(q), omnitron.losses.Pinball(q))


class Cells(NamedTuple):
    cells: Array
    p: Array
    classes: Array  # the agnostic classifier's guesses
    n_rounds: int
    action: Callable[[Loss], Array]


class _Implementation:
    def head(self, population, w, **slopes):
        """The predictions of the link that this solver fits along w."""
        link = isotron.fit_link(population, w, solver=self.solve, **slopes)
        return link(index(population.x, w))

    def end_penalised_head(self, population, w, **options):
        link = isotron.fit_end_penalised_link(population, w, solver=self.solve, **options)
        return link(index(population.x, w))


class Reference(_Implementation):
    solve = staticmethod(exact.bounded_isotonic_regression)
    bias = staticmethod(calibration.bias)
    calibration_error = staticmethod(calibration.calibration_error)
    smooth_calibration_error = staticmethod(calibration.smooth_calibration_error)
    multiaccuracy_error = staticmethod(calibration.multiaccuracy_error)
    multicalibration_error = staticmethod(calibration.multicalibration_error)

    def link(self, link):
        return link

    def best_actions(self, loss, labels, distributions):
        return np.array(
            [losses.best_action(loss.reference, labels, row, -1) for row in distributions]
        )

    def omnigap(self, population, p, **options):
        return float(omnigap.exact_omnigap(population, p, **options))

    def isotron(self, population, **options):
        return self._run(isotron.isotron(population, **options), population.x)

    def stochastic_omnitron(self, population, steps, oracle, **options):
        model = isotron.stochastic_omnitron(steps.x, steps.y, oracle, **options)
        return self._run(model, population.x)

    def monotone_fit(self, population):
        return one_dimension.pool_adjacent_violators(population)(population.x[:, 0])

    def double_index_action(self, population, link):
        return one_dimension.double_index_model(population).action(population.x[:, 0], link)

    def multicalibrate(self, population, tests, alpha):
        return self._partition(multicalibration.multicalibrate, population, tests, alpha=alpha)

    def calibrated_multiaccuracy(self, population, tests, alpha, **options):
        learn = multicalibration.calibrated_multiaccuracy
        return self._partition(learn, population, tests, alpha=alpha, **options)

    def _partition(self, learn, population, tests, **options):
        fit = learn(population, tests, **options)
        return Cells(
            fit.cells,
            fit.p,
            multicalibration.agnostic_classifier(fit.p),
            len(fit.rounds),
            lambda loss: multicalibration.best_actions(population, fit.cells, loss.reference, -1),
        )

    def _run(self, model, x):
        return Run(model.coef, model.heads(x), lambda link: model.action(x, link))


class Fast(_Implementation):
    solve = staticmethod(omnitron.bounded_isotonic_regression)

    def link(self, link):
        match link:
            case links.Continued(links.Smoothed(inner, min_slope, bound), _, slope):
                return self.link(inner).smoothed(min_slope, bound, slope)
            case links.Continued(inner, bound, slope):
                return self.link(inner).continued(bound, slope)
            case links.Logistic() | links.Probit() | links.Ramp():
                return getattr(omnitron.links, type(link).__name__)()
        return omnitron.links.PiecewiseLinear(link.knots, link.values)

    def best_actions(self, loss, labels, distributions):
        return loss.fast.best_action_under(labels, distributions)

    def omnigap(self, population, p, **options):
        x, y, weights = population.x, population.y, population.weights
        return omnitron.omnigap(y, p, x, sample_weight=weights, **options).value

    def isotron(self, population, **options):
        x, y, weights = population.x, population.y, population.weights
        return self._run(omnitron.isotron(x, y, sample_weight=weights, **options), x)

    def stochastic_omnitron(self, population, steps, oracle, **options):
        options |= {"oracle_sample": (oracle.x, oracle.y, oracle.weights), "shuffle": False}
        model = omnitron.stochastic_omnitron(steps.x, steps.y, n_iter=len(steps), **options)
        return self._run(model, population.x)

    def monotone_fit(self, population):
        model = omnitron.LipschitzIsotonicRegression()
        return model.fit(population.x, population.y, population.weights).predict(population.x)

    def double_index_action(self, population, link):
        sample = as_sample(population)
        model = omnitron.DoubleIndexClassifier().fit(sample.x, sample.y, sample.weights)
        return model.predict_action(population.x, self.link(link))

    def bias(self, population, p):
        return self._audit(metrics.bias, population, p)

    def calibration_error(self, population, p):
        return self._audit(metrics.calibration_error, population, p, n_bins=None)

    def smooth_calibration_error(self, population, p):
        return self._audit(metrics.smooth_calibration_error, population, p)

    def multiaccuracy_error(self, population, p, tests):
        return self._audit(metrics.multiaccuracy_error, population, p, tests)

    def multicalibration_error(self, population, p, tests):
        return self._audit(metrics.multicalibration_error, population, p, tests, n_bins=None)

    def multicalibrate(self, population, tests, alpha, **options):
        return self._partition(multicalibrate, population, tests, alpha=alpha, **options)

    def calibrated_multiaccuracy(self, population, tests, alpha, **options):
        return self._partition(calibrated_multiaccuracy, population, tests, alpha=alpha, **options)

    def _run(self, model, x):
        return Run(
            model.coef,
            model.predict_heads(x),
            lambda link: model.predict_action(x, self.link(link)),
        )

    def _audit(self, measure, population, p, *tests, **options):
        # Fractional labels beside predictions of only 0 and 1 would be refused as swapped.
        sample = as_sample(population)
        tests = [np.tile(each, (2, 1)) for each in tests]
        return measure(sample.y, np.tile(p, 2), *tests, sample_weight=sample.weights, **options)

    def _partition(self, learn, population, tests, **options):
        learner = Linear(rescale=False)
        fit = learn(tests, population.y, learner, sample_weight=population.weights, **options)
        return Cells(
            fit.cells(tests),
            fit.predict(tests),
            fit.classify(tests),
            fit.n_rounds,
            lambda loss: fit.predict_action(tests, loss.fast),
        )
