"""Figures, in the style of scikit-learn's displays. They need matplotlib.

Each display draws as soon as it is made by `from_estimator` or `from_predictions`. It keeps what
it computed, so `plot(ax)` draws it again, and it holds the result as `ax_` and `figure_`.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "omnitron.plots needs matplotlib. Install it with `pip install matplotlib`, "
        'or from a checkout of omnitron with `pip install ".[plot]"`.',
        name="matplotlib",
    )

from omnitron.plots._groups import GroupDisplay
from omnitron.plots._links import LinkDisplay
from omnitron.plots._reliability import ReliabilityDisplay

__all__ = ["GroupDisplay", "LinkDisplay", "ReliabilityDisplay"]
