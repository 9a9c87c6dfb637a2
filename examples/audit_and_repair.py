"""Audit a model on groups, repair it, and audit it again on rows that neither has seen.

    pip install omnitron scikit-lego
    python examples/audit_and_repair.py

The table is 5,226 arrests for possession of marijuana in Toronto (from Michael Friendly, by way of
R's carData and scikit-lego). The label is whether the person was released with a summons. The model
is not shown colour or citizenship, so it misses how differently those groups were treated. The
repair makes it describe that treatment accurately; it does not make the treatment fair.
"""

from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklego.datasets import load_arrests

from omnitron import MulticalibratedClassifier, metrics

GROUPS = ["colour", "citizen"]

arrests = load_arrests(as_frame=True)
X, y = arrests.drop(columns="released"), arrests["released"] == "Yes"
X_old, X_new, y_old, y_new = train_test_split(X, y, train_size=0.25, random_state=0)

features = make_column_transformer(
    (StandardScaler(), ["age", "checks"]), (OneHotEncoder(), ["sex", "employed"])
)
model = make_pipeline(features, LogisticRegression()).fit(X_old, y_old)
repair = MulticalibratedClassifier(FrozenEstimator(model), group_columns=GROUPS)

predictions = {
    "Before": model.predict_proba(X_new),
    # Each row is predicted by a repair that was fitted to the other four fifths. Pooled
    # like this, the folds' sampling errors cancel: a single repair keeps a little more bias.
    "After": cross_val_predict(repair, X_new, y_new, cv=5, method="predict_proba"),
}
for title, both_classes in predictions.items():
    p = both_classes[:, 1]
    report = metrics.group_report(y_new, p, X_new[GROUPS])
    print(f"{title}: log loss {log_loss(y_new, p):.4f}, {len(report.flagged)} groups flagged")
    print(report, end="\n\n")
