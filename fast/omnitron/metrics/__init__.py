"""Audits of anyone's predictions: labels `y`, probabilities `p`, and optional weights.

| Function | Question |
|---|---|
| `bias` | Is the mean prediction right? |
| `calibration_error`, `smooth_calibration_error` | Is it right at each level of prediction? |
| `multiaccuracy_error` | Is it right in each group? |
| `multicalibration_error` | Is it right at each level in each group? |
| `calibration_test` | Is the miscalibration more than sampling noise? |
| `group_report` | Which groups are biased by more than sampling noise? |

Labels are 0 and 1, or fractions that give the share of ones. No result depends on the order of
the rows beyond rounding, and an integer weight equals repeating the row.
"""

from omnitron.metrics._errors import (
    Violation,
    WorstTest,
    bias,
    calibration_error,
    multiaccuracy_error,
    multicalibration_error,
)
from omnitron.metrics._group_report import group_report
from omnitron.metrics._report import GroupReport
from omnitron.metrics._smooth import CalibrationTest, calibration_test, smooth_calibration_error

__all__ = [
    "CalibrationTest",
    "GroupReport",
    "Violation",
    "WorstTest",
    "bias",
    "calibration_error",
    "calibration_test",
    "group_report",
    "multiaccuracy_error",
    "multicalibration_error",
    "smooth_calibration_error",
]
