"""The omnigap on the population against the size of the sample, beside the proved rates."""

import numpy as np
from scipy.optimize import minimize_scalar

from omnitron import OmnitronClassifier, isotron, omnigap
from proofs_checks.experiments import drawing
from proofs_checks.experiments.populations import agnostic, draw
from proofs_checks.results import Plot, Table, Tolerance, markdown

LIMITS = {"lipschitz": 0.25, "radius": 1.0}
MIN_SLOPE = 0.08
# The default step is so short that optimisation error would hide the error of sampling.
STEPS = {"n_iter": 256, "step_size": 1.0}


def bi_lipschitz_omnigap(population, heads, *, lipschitz, radius, min_slope):
    """The omnigap over the f with slope in [1/β, 1/α] and with −f(0), f(1) in [LR, LR + 1/β].

    They include the inverse of every bi-Lipschitz link. The calibration part is a linear program in
    f's increments, with one equation between them; this minimises its dual.
    """
    residuals = (heads - population.y[:, None]) * population.mass[:, None] / heads.shape[1]
    order = np.argsort(heads, axis=None)
    widths = np.diff(heads.ravel()[order], prepend=0, append=1)
    tails = np.append(np.cumsum(residuals.ravel()[order][::-1])[::-1], 0)
    ends = population.largest_norm * radius + np.array([0, 1 / lipschitz])

    def dual(price):
        gains = tails - price
        increments = widths @ np.maximum(gains / lipschitz, gains / min_slope)
        return max(-ends * gains[0]) + increments + max(ends * price)

    best = minimize_scalar(dual, bounds=(-1, 1), method="bounded", options={"xatol": 1e-9})
    return best.fun + radius * np.linalg.norm(residuals.sum(axis=1) @ population.x)


def lipschitz_isotron(population, x, y):
    model = isotron(x, y, **LIMITS, **STEPS)
    return omnigap(population.y, model.predict_heads(population.x), population.x, **LIMITS).value


def bi_lipschitz_isotron(population, x, y):
    limits = LIMITS | {"min_slope": MIN_SLOPE}
    model = isotron(x, y, **limits, **STEPS)
    return bi_lipschitz_omnigap(population, model.predict_heads(population.x), **limits)


def default_learner(population, x, y):
    p = OmnitronClassifier(**LIMITS).fit(x, y).predict_proba(population.x)[:, 1]
    return omnigap(population.y, p, population.x, **LIMITS).value


def mean_omnigaps(learner, population, sizes, n_seeds):
    return [
        np.mean([learner(population, *draw(population, n, seed)) for seed in range(n_seeds)])
        for n in sizes
    ]


def decay(sizes, omnigaps):
    """The slope of the least-squares line through the logarithms."""
    return np.polyfit(np.log(sizes), np.log(omnigaps), 1)[0]


def run():
    population, sizes = agnostic(), 4 ** np.arange(3, 8)
    learners = {
        "Isotron, Lipschitz": (lipschitz_isotron, "-0.25 (n = ε⁻⁴)"),
        "Isotron, bi-Lipschitz": (bi_lipschitz_isotron, "-0.5 (n = ε⁻²)"),
        "`OmnitronClassifier`, Lipschitz": (default_learner, "none"),
    }
    gaps = {
        name: mean_omnigaps(learner, population, sizes, n_seeds=12)
        for name, (learner, _) in learners.items()
    }
    rows = [[name, *(f"{gap:.4f}" for gap in gaps[name])] for name in gaps]
    yield Table(markdown(["Rows n", *sizes], rows), Tolerance(0.03, 2e-4), "sample-size")
    rows = [[name, f"{decay(sizes, gaps[name]):.2f}", learners[name][1]] for name in gaps]
    text = markdown(["Learner and links", "Fitted slope", "Proved slope"], rows)
    yield Table(text, Tolerance(0, 0.02), "decay")
    yield Plot("sample_size", figure(sizes, gaps))


def figure(sizes, gaps):
    whole, ax = drawing.panels()
    colours = drawing.BLUE, drawing.RED, drawing.GREEN
    for (name, values), colour in zip(gaps.items(), colours, strict=True):
        ax.loglog(sizes, values, "o-", color=colour, label=name.replace("`", ""))
    start = 1.5 * max(values[0] for values in gaps.values())
    for slope, style, name in (-0.25, ":", "slope of n = ε⁻⁴"), (-0.5, "--", "slope of n = ε⁻²"):
        ax.plot(sizes, start * (sizes / sizes[0]) ** slope, style, color=drawing.GREY, label=name)
    ax.set(xlabel="rows", ylabel="omnigap on the population")
    ax.legend(frameon=False, loc="lower left")
    return whole
