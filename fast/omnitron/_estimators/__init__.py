"""The scikit-learn estimators. Only these modules and the plots import scikit-learn."""
