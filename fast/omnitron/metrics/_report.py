"""The result of `group_report`: its columns, and how it prints."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from omnitron._labels import Indices
from omnitron._validation import Floats

if TYPE_CHECKING:
    import pandas

PRINTED_GROUPS = 30
LONGEST_NAME = 100


@dataclass(frozen=True, eq=False, repr=False)
class GroupReport:
    """One entry for each group, in the order of `labels`.

    Attributes:
        labels: A label column's values (None for missing), the masks' names, or descriptions
            such as "sex=F & race=Black".
        size: The number of observations.
        accuracy: The accuracy of predicting 1 where p > 1/2.
        loss: The mean loss, or risk.
        bias: The mean of p - y: positive where the predictions are too high.
        bias_low, bias_high: Intervals for the bias that hold for all groups together.
        calibration_error: The binned calibration error within the group. It includes sampling
            noise, so it is large in any small group.
        false_alarm_rate: The most that calibrated predictions risk any flag.
        weights_are_counts: Whether some row was read as several observations.
    """

    labels: list[Hashable]
    size: NDArray[np.int64]
    accuracy: Floats
    loss: Floats
    bias: Floats
    bias_low: Floats
    bias_high: Floats
    calibration_error: Floats
    false_alarm_rate: float
    weights_are_counts: bool

    @property
    def is_flagged(self) -> NDArray[np.bool_]:
        """Whether each group's interval excludes zero."""
        return (self.bias_low > 0) | (self.bias_high < 0)

    @property
    def flagged(self) -> list[Hashable]:
        """The labels of the groups whose bias is more than sampling noise."""
        return [self.labels[i] for i in np.flatnonzero(self.is_flagged)]

    @property
    def risk_gap(self) -> float:
        """The largest group loss minus the smallest. Small groups inflate it: see `min_size`."""
        highest, lowest = float(self.loss.max()), float(self.loss.min())
        return 0.0 if highest == lowest else highest - lowest  # both may be infinite

    def to_dict(self) -> dict[str, Any]:
        """The columns by name, as the data frames of pandas, polars and pyarrow take them."""
        return {
            "group": self.labels,
            "size": self.size,
            "accuracy": self.accuracy,
            "loss": self.loss,
            "bias": self.bias,
            "bias_low": self.bias_low,
            "bias_high": self.bias_high,
            "calibration_error": self.calibration_error,
            "flagged": self.is_flagged,
        }

    def to_frame(self) -> pandas.DataFrame:
        """A pandas data frame, indexed by the groups' labels. Needs pandas."""
        import pandas

        columns = self.to_dict()
        # As objects, so that a missing label does not turn the integers beside it into floats.
        index = pandas.Index(columns.pop("group"), dtype=object, name="group", tupleize_cols=False)
        return pandas.DataFrame(columns, index=index)

    def __repr__(self) -> str:
        shown = most_biased(self, PRINTED_GROUPS)
        header = ["group", "size", "accuracy", "loss", "calibration", "bias", "interval", ""]
        lines = _align([header, *map(self._cells, shown)])
        if hidden := len(self.labels) - len(shown):
            lines.append(f"... and {hidden:,} more, with weaker evidence of bias: see to_frame()")
        worst, best = int(np.argmax(self.loss)), int(np.argmin(self.loss))
        lines += [
            "",
            f"* Flagged: {len(self.flagged):,} of {len(self.labels):,} groups, at a false-alarm "
            f"rate of {100 * self.false_alarm_rate:g}% for all together.",
            "Bias is the mean of prediction minus label.",
            f"Gap in risk: {self.risk_gap:.4f}, "
            f"from {self._mention(best)} up to {self._mention(worst)}.",
        ]
        if self.weights_are_counts:
            lines.append("Weights count observations. If not, pass weight_kind='importance'.")
        return "\n".join(lines)

    def _mention(self, i: int) -> str:
        return f"{display_name(self.labels[i])} (size {self.size[i]:,})"

    def _cells(self, i: int) -> list[str]:
        return [
            display_name(self.labels[i]),
            f"{self.size[i]:,}",
            f"{self.accuracy[i]:.3f}",
            f"{self.loss[i]:.4f}",
            f"{self.calibration_error[i]:.4f}",
            f"{self.bias[i]:+.4f}",
            f"[{self.bias_low[i]:+.4f}, {self.bias_high[i]:+.4f}]",
            "*" if self.bias_low[i] > 0 or self.bias_high[i] < 0 else "",
        ]


def most_biased(report: GroupReport, count: int) -> Indices:
    """The positions, in order, of the `count` groups with the strongest evidence of bias."""
    # The margin on the side of zero, so that flagged groups, and only they, score above 1.
    margins = np.where(
        report.bias > 0, report.bias - report.bias_low, report.bias_high - report.bias
    )
    evidence = np.abs(report.bias) / np.maximum(margins, 1e-15)
    return np.sort(np.lexsort([-evidence.round(9), ~report.is_flagged])[:count])


def display_name(label: Hashable) -> str:
    """A label on one line of bounded length, with control characters spelled out."""
    text = "(missing)" if label is None else str(label)
    if not text.strip() or not text.isprintable():
        text = repr(text)
    half = LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[: half - 3]}...{text[-half:]}"


def _align(rows: list[list[str]]) -> list[str]:
    """Names to the left, numbers to the right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]
