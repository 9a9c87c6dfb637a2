"""Multicalibration boosting and calibrated multiaccuracy, with a bound for the training rows.

Both return a `Partition`, and both take a weak learner: `Groups()`, `Linear()`, `Stumps()` or any
scikit-learn regressor. To repair an existing model for use on new rows, see
`omnitron.MulticalibratedClassifier`.
"""

from omnitron.multicalibration._boosting import multicalibrate
from omnitron.multicalibration._learners import Groups, Linear, Stumps
from omnitron.multicalibration._multiaccuracy import calibrated_multiaccuracy
from omnitron.multicalibration._partition import Partition

__all__ = ["Groups", "Linear", "Partition", "Stumps", "calibrated_multiaccuracy", "multicalibrate"]
