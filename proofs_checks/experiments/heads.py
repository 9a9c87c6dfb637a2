"""The omnigap against the number of heads, beside the theorems' bounds."""

import numpy as np

from omnitron import isotron, omnigap, stochastic_omnitron
from proofs_checks.experiments import drawing
from proofs_checks.experiments.populations import agnostic, draw, fit_to_population
from proofs_checks.results import Plot, Table, Tolerance, markdown

LIMITS = {"lipschitz": 0.25, "radius": 2.0}
HEAD_COUNTS = 4 ** np.arange(7)
SEEDS = range(5)


def run():
    population = agnostic()
    x, y = population.x, population.y

    def gap(model):
        return omnigap(y, model.predict_heads(x), x, **LIMITS).value

    def by_isotron(step_size):
        return [gap(isotron(x, y, **LIMITS, n_iter=t, step_size=step_size)) for t in HEAD_COUNTS]

    def stochastic(n_iter, seed):
        rows = draw(population, n_iter, seed)
        return stochastic_omnitron(
            *rows, **LIMITS, n_iter=n_iter, oracle_sample=(x, y), shuffle=False
        )

    bound = population.largest_norm * LIMITS["radius"] / np.sqrt(HEAD_COUNTS)
    columns = {
        "Isotron": by_isotron(step_size=None),
        "Its bound, LR/√T": bound,
        "Stochastic Omnitron": [
            np.mean([gap(stochastic(n_iter, seed)) for seed in SEEDS]) for n_iter in HEAD_COUNTS
        ],
        "Its bound, 2LR/√T": 2 * bound,
        "Isotron, step size 1": by_isotron(step_size=1.0),
    }
    cells = [[f"{value:.5f}" for value in column] for column in columns.values()]
    text = markdown(["Heads T", *columns], zip(HEAD_COUNTS, *cells, strict=True))
    yield Table(text, Tolerance(0.02, 1e-4), "heads")

    classifier = fit_to_population(population, **LIMITS)
    default = gap(classifier.model_)
    row = [len(classifier.model_.coef), f"{default:.5f}"]
    yield Table(markdown(["Heads", "`OmnitronClassifier`"], [row]), Tolerance(0, 2e-4), "one-head")
    yield Plot("heads", figure(*columns.values(), default))


def figure(by_isotron, isotron_bound, by_omnitron, omnitron_bound, by_long_steps, default):
    whole, ax = drawing.panels()
    for name, values, bound, colour in [
        ("Stochastic Omnitron", by_omnitron, omnitron_bound, drawing.ORANGE),
        ("Isotron", by_isotron, isotron_bound, drawing.BLUE),
    ]:
        ax.plot(HEAD_COUNTS, values, "o-", color=colour, label=name)
        ax.plot(HEAD_COUNTS, bound, ":", color=colour, label="its proved bound")
    ax.plot(HEAD_COUNTS, by_long_steps, "s-", color=drawing.GREY, label="Isotron, step size 1")
    ax.plot(1, default, "*", color=drawing.GREEN, markersize=16, label="OmnitronClassifier")
    ax.axhline(0, color=drawing.GREY, linewidth=0.8)
    ax.set_yscale("symlog", linthresh=1e-3, linscale=0.5)
    ax.set(xscale="log", xlabel="heads", ylabel="omnigap on the fitted distribution")
    ax.set_ylim(bottom=min(2 * default, 2 * min(by_long_steps), -5e-4))
    whole.legend(loc="outside right center", frameon=False)
    return whole
