"""A result in the docs: where it stands, how it is written, and when two versions of it agree."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
_NUMBER = re.compile(r"([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Tolerance:
    """A new number agrees if it is within `relative` of the committed one, plus `absolute`."""

    relative: float = 0.0
    absolute: float = 0.0

    def allows(self, committed: float, new: float) -> bool:
        # The last term lets a printed digit flip when `absolute` is one unit in that place.
        return abs(new - committed) <= self.relative * abs(committed) + self.absolute * (1 + 1e-9)

    def __str__(self) -> str:
        parts = [f"{self.relative:.0%}"] * bool(self.relative)
        return " plus ".join(parts + [f"{self.absolute:g}"] * bool(self.absolute)) or "0"


@dataclass(frozen=True)
class Table:
    """A Markdown table on a page of the docs. The page itself is the committed result.

    It stands between `<!-- marker -->` and `<!-- end -->`, with its tolerance below it. A table
    without a marker is found by its header row.
    """

    text: str
    tolerance: Tolerance
    marker: str | None = None
    page: str = "experiments.md"

    @property
    def block(self) -> str:
        return f"{self.text}\n\nTolerance: {self.tolerance}." if self.marker else self.text

    def differences(self, page_text: str) -> list[str]:
        """The lines of the page that this table contradicts, each with its replacement."""
        committed, new = self._find(page_text)[0].splitlines(), self.block.splitlines()
        if len(committed) != len(new):
            return [f"committed: {len(committed)} lines\n      now: {len(new)} lines"]
        return [
            f"committed: {old}\n      now: {line}"
            for old, line in zip(committed, new, strict=True)
            if not self._agree(old, line)
        ]

    def written_into(self, page_text: str) -> str:
        start, stop = self._find(page_text).span()
        return page_text[:start] + self.block + page_text[stop:]

    def _find(self, page_text: str) -> re.Match[str]:
        header = self.text.partition("\n")[0]
        if self.marker:
            pattern = rf"(?s)(?<=<!-- {re.escape(self.marker)} -->\n).*?(?=\n<!-- end -->)"
        else:
            pattern = rf"(?m)^{re.escape(header)}(\n\|.*)*"
        if match := re.search(pattern, page_text):
            return match
        raise LookupError(f"{self.page} has no place for the table {self.marker or header}")

    def _agree(self, old: str, new: str) -> bool:
        committed, now = _NUMBER.split(old), _NUMBER.split(new)
        numbers = zip(map(float, committed[1::2]), map(float, now[1::2]), strict=True)
        return committed[::2] == now[::2] and all(self.tolerance.allows(*pair) for pair in numbers)


@dataclass(frozen=True)
class Plot:
    """A figure of the numbers in an experiment's tables, saved as `figures/<name>.png`."""

    name: str
    figure: Figure


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
