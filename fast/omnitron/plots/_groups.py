"""Each group's bias, with its interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from numpy.typing import ArrayLike

from omnitron._validation import as_count
from omnitron.metrics import GroupReport, group_report
from omnitron.metrics._report import display_name, most_biased
from omnitron.plots._display import GUIDE, Display, labels_and_predictions, show_literally

MAX_GROUPS = 30


@dataclass(eq=False)
class GroupDisplay(Display):
    """A line for each group of a `GroupReport`. Flagged groups are red, with a square marker."""

    report: GroupReport

    @classmethod
    def from_predictions(
        cls,
        y: ArrayLike,
        p: ArrayLike,
        groups: Any,
        *,
        ax: Axes | None = None,
        max_groups: int = MAX_GROUPS,
        **options: Any,
    ) -> Self:
        """Audit probabilities `p` against labels `y`, and draw. Options go to `group_report`."""
        return cls(group_report(y, p, groups, **options)).plot(ax, max_groups=max_groups)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, groups: Any, **options: Any
    ) -> Self:
        """Audit a fitted binary classifier, and draw. Options go to `from_predictions`."""
        return cls.from_predictions(*labels_and_predictions(estimator, X, y), groups, **options)

    def plot(self, ax: Axes | None = None, *, max_groups: int = MAX_GROUPS) -> Self:
        """Draw the `max_groups` groups with the strongest evidence of bias, in their order."""
        report = self.report
        shown = most_biased(report, as_count(max_groups, "max_groups"))
        names = [f"{display_name(report.labels[i])}  (n={report.size[i]:,})" for i in shown]
        ax = self._use(ax, (5 + max(map(_inches, names)), 1.4 + 0.22 * len(shown)))
        ax.axvline(0, **GUIDE)
        for is_flagged, color, marker in [(False, "0.35", "o"), (True, "tab:red", "s")]:
            lines = np.flatnonzero(report.is_flagged[shown] == is_flagged)
            groups = shown[lines]
            ax.hlines(lines, report.bias_low[groups], report.bias_high[groups], color=color)
            ax.plot(report.bias[groups], lines, marker, color=color, markersize=5)
        ax.set_yticks(range(len(shown)), names, fontsize="small")
        show_literally(ax.get_yticklabels())
        ax.set_ylim(len(shown) - 0.4, -0.6)
        level = f"{100 * (1 - report.false_alarm_rate):g}%"
        ax.set(xlabel=f"Mean of prediction − label, with joint {level} intervals")
        title = f"{len(report.flagged):,} of {len(report.labels):,} groups flagged (red)"
        if len(shown) < len(report.labels):
            title += f"; {len(shown)} shown"
        ax.set_title(title, fontsize="medium")
        return self


def _inches(name: str) -> float:
    """The width of a tick label."""
    font = FontProperties(size="small")
    return TextToPath().get_text_width_height_descent(name, font, ismath=False)[0] / 72
