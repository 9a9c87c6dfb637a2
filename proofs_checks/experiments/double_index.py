"""The double-index model on one feature, where the better direction depends on the loss."""

import numpy as np

from omnitron import DoubleIndexClassifier, LipschitzIsotonicRegression
from omnitron.links import Logistic, PiecewiseLinear, Ramp
from omnitron_reference.population import Population
from proofs_checks.experiments import drawing
from proofs_checks.experiments.populations import draw, least_linear_loss, matching_loss
from proofs_checks.results import Plot, Table, Tolerance, markdown

N_ROWS, BOUND = 20_000, 10.0
LINKS = {
    "Logistic": Logistic(),
    "Ramp": Ramp(),
    "Flat at 0.2": PiecewiseLinear([-2.2, -2, 2, 2.8], [0, 0.2, 0.2, 1]),
    "Flat at 0.5": PiecewiseLinear([-2.5, -2, 2, 2.5], [0, 0.5, 0.5, 1]),
}


def run():
    grid = np.linspace(-1, 1, 2001)
    population = Population(grid, np.interp(grid, [-0.8, -0.6, 0.1, 0.4], [0.03, 0.85, 0.85, 0.3]))
    x, y = draw(population, N_ROWS, seed=0)
    model = DoubleIndexClassifier().fit(x, y)
    fits = {
        name: LipschitzIsotonicRegression(increasing=rises).fit(x, y).predict(population.x)
        for name, rises in [("Increasing fit", True), ("Decreasing fit", False)]
    }
    with_intercept = Population(np.column_stack([grid, np.ones(len(grid))]), population.y)

    def row(name, link):
        link = link.continued(BOUND)  # the fits reach 0, where the logit is infinite
        actions = [link.inverse(p) for p in fits.values()]
        actions.append(model.predict_action(population.x, link))
        losses = [matching_loss(population, link, action) for action in actions]
        losses.append(least_linear_loss(with_intercept, link, BOUND))
        return [name, *(f"{loss:.4f}" for loss in losses)]

    header = ["Link", *fits, "Double-index model", "Best line"]
    yield Table(
        markdown(header, map(row, LINKS, LINKS.values())), Tolerance(0, 2e-4), "double-index"
    )

    whole, ax = drawing.panels(height=3.0)
    ax.plot(grid, population.y, color="#CCCCCC", linewidth=6, label="Truth")
    for (name, p), colour in zip(fits.items(), (drawing.BLUE, drawing.RED), strict=True):
        ax.plot(grid, p, color=colour, label=name)
    ax.set(xlabel="x", ylabel="probability")
    whole.legend(loc="outside right center", frameon=False)
    yield Plot("double_index", whole)
