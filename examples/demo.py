"""Train once on the Wisconsin breast cancer table, then act under losses chosen later.

The table, by Wolberg, Street and Mangasarian, comes with scikit-learn.
"""

import numpy as np
from scipy.optimize import minimize
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from omnitron import OmnitronClassifier, isotron, omnigap
from omnitron.links import Logistic, PiecewiseLinear, Probit, Ramp
from omnitron.losses import Costs

LINKS = {
    "logistic": Logistic(),
    "probit": Probit(),
    "ramp": Ramp(),
    "two steps": PiecewiseLinear([-3, -1, 1, 3], [0, 0.5, 0.5, 1]),
}


def best_linear(link, X, y, radius, intercept):
    """The linear model in the ball with the least matching loss, as a function of rows."""

    def extended(rows):
        return np.column_stack([rows, np.full(len(rows), float(intercept))])

    def loss_and_gradient(w):
        index = extended(X) @ w
        return link.matching_loss(index, y).mean(), (link(index) - y) @ extended(X) / len(y)

    ball = {"type": "ineq", "fun": lambda w: radius**2 - w[:-1] @ w[:-1]}
    start, options = np.zeros(X.shape[1] + 1), {"ftol": 1e-10, "maxiter": 2000}
    fit = minimize(loss_and_gradient, start, jac=True, constraints=ball, options=options)
    if not fit.success:
        raise RuntimeError(f"the comparator's fit failed: {fit.message}")
    return lambda rows: extended(rows) @ fit.x


def show_classifier(X, y):
    X_train, X_new, y_train, y_new = train_test_split(X, y, test_size=0.3, random_state=0)
    model = OmnitronClassifier().fit(X_train, y_train)
    print(f"OmnitronClassifier: one fit, {model.n_iter_} steps, radius {model.radius_:.2f}")
    print(f"Certificate: the omnigap on the {len(y_train)} training rows is {model.omnigap_:.4f}\n")

    print(f"{'':14}{'training rows':^30}{'held-out rows':^20}")
    print(
        f"{'matching loss':14}"
        + "".join(f"{h:>10}" for h in ["Omnitron", "linear", "bound", "Omnitron", "linear"])
    )
    standardise = StandardScaler().fit(X_train).transform
    for name, link in LINKS.items():
        linear = best_linear(link, standardise(X_train), y_train, model.radius_, intercept=True)
        losses = [
            link.matching_loss(actions, labels).mean()
            for rows, labels in [(X_train, y_train), (X_new, y_new)]
            for actions in [model.predict_action(rows, link), linear(standardise(rows))]
        ]
        losses.insert(2, model.regret_bound(link))
        print(f"{name:14}" + "".join(f"{loss:10.4f}" for loss in losses))
    print("\n'linear' is the best linear model in the ball, fitted for that loss alone. On the")
    print("training rows it can be lower than the Omnitron by at most 'bound'.\n")

    print("Decisions from the same fit, on held-out rows. The certificate does not cover these.")
    for cost in (1, 10, 100):
        flagged = model.predict_action(X_new, Costs(false_negative=cost)) == 1
        missed, false_alarms = np.sum(y_new & ~flagged), np.sum(~y_new & flagged)
        print(f"  a missed tumour costs {cost:3}: {missed} missed, {false_alarms:2} false alarms")


def show_isotron(X, y, radius=20, n_iter=2000):
    X = np.column_stack([StandardScaler().fit_transform(X), np.ones(len(X))])
    X /= np.linalg.norm(X, axis=1).max()
    model = isotron(X, y, lipschitz=1, radius=radius, n_iter=n_iter)
    gap = omnigap(y, model.predict_heads(X), X, lipschitz=1, radius=radius)
    print(f"\nThe paper's Omnitron: {n_iter} heads, all rows, scaled to L = 1, with R = {radius}")
    bound = radius / np.sqrt(n_iter)
    print(f"The omnigap is {gap.value:.4f}; the theorem's bound, LR/sqrt(T), is {bound:.4f}\n")
    print(f"{'matching loss':14}{'Omnitron':>10}{'linear':>10}")
    for name, link in LINKS.items():
        actions = model.predict_action(X, link), best_linear(link, X, y, radius, intercept=False)(X)
        print(f"{name:14}" + "".join(f"{link.matching_loss(t, y).mean():10.4f}" for t in actions))


if __name__ == "__main__":
    features, is_benign = load_breast_cancer(return_X_y=True)
    show_classifier(features, is_benign == 0)
    show_isotron(features, is_benign == 0)
