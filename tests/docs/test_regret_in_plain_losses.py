"""The guide's claims for log and squared loss, against models fitted for those losses."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

from omnitron import OmnitronClassifier
from omnitron.links import Logistic, Ramp
from omnitron.losses import Log, Squared
from tests.tables import logistic_table


@pytest.mark.parametrize("radius", [0.2, "auto"])  # the first leaves real regret to bound
@pytest.mark.parametrize("loss", [Log(), Squared()], ids=repr)
def test_the_bound_covers_the_best_linear_model(loss, radius):
    X, y = logistic_table(500, 4)
    X = StandardScaler().fit_transform(X)
    model = OmnitronClassifier(radius=radius).fit(X, y)
    rival = (LogisticRegression(C=1e9) if loss == Log() else LinearRegression()).fit(X, y)
    actions = rival.predict_proba(X)[:, 1] if loss == Log() else rival.predict(X)
    regret = np.mean(loss(y, model.predict_action(X, loss)) - loss(y, actions))
    assert regret <= model.regret_bound(loss, np.linalg.norm(rival.coef_))


def test_they_are_the_bounds_of_the_logistic_and_twice_the_ramp():
    model = OmnitronClassifier().fit(*logistic_table(500, 4))
    assert model.regret_bound(Log(), 3) == model.regret_bound(Logistic(), 3)
    assert model.regret_bound(Squared(), 3) == 2 * model.regret_bound(Ramp(), 3)
