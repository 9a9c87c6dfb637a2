"""The small changes to the source that the tests should notice."""

from __future__ import annotations

import ast
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).parents[2]
Edit = tuple[int, int, str]  # start, stop, replacement


def _both_ways(*pairs: str) -> dict[str, str]:
    swaps = dict(pair.split() for pair in pairs)
    return swaps | {new: old for old, new in swaps.items()}


# The formatters put spaces round binary operators, and round no others.
_OPERATORS = _both_ways("+ -", "* /", "+= -=", "*= /=", "== !=", "&& ||", "& |", "<< >>", "and or")
_COMPARISONS = {"<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"]}
_WORDS = _both_ways(
    *("true false", "True False", "LEFT RIGHT", "AT_LOWER AT_UPPER", "lesser greater", "min max"),
    *("minimum maximum", "argmin argmax", "any all", "y_min y_max", "break continue"),
)
_DROPPED = r"(?<![\w)\]])(?:-(?=[\w(])|!(?!=)|~|not (?!in ))|\b(?:np\.)?f?abs(?=\()"
_NUMBER = r"(?<![\w.])(?:0x1p-?\d+|\d[\d_]*(?:\.\d+)?(?:e-?\d+)?)(?![\w.])"
_C_STATEMENT = (
    r"(?m)(?<=[;{}]\n)\s+((?:(?:if|for) \(.*\) )?[\w*>.\[\]-]+(?: [-+*]?= |\(|\+\+).*;) *$"
)


@cache
def original(path: str) -> str:
    """Read once, so that an edit during a run cannot shift a mutant."""
    return (ROOT / path).read_text()


@dataclass(frozen=True)
class Mutant:
    path: str  # from the root of the checkout
    line: int
    label: str  # the line, with the change marked as «old → new». Edits elsewhere leave it alone.
    edit: Edit

    @property
    def key(self) -> str:
        return f"{self.path}: {self.label}"

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")

    @property
    def lot(self) -> bytes:
        """A fixed place in a shuffled order."""
        return hashlib.sha256(self.key.encode()).digest()

    def source(self) -> str:
        start, stop, replacement = self.edit
        text = original(self.path)
        kept_lines = "\n" * text.count("\n", start, stop)
        return text[:start] + replacement + kept_lines + text[stop:]


def mutants_of(path: str) -> Iterator[Mutant]:
    text, seen = original(path), Counter[str]()
    code, deletions = _python_code(text) if path.endswith(".py") else _c_code(text)
    for start, stop, new in sorted([*_token_edits(code), *deletions]):
        before, after = code[:start].rpartition("\n")[2], code[stop:].partition("\n")[0]
        before, after = text[start - len(before) : start], text[stop : stop + len(after.rstrip())]
        label = " ".join(f"{before}«{text[start:stop]} → {new}»{after}".split())
        seen[label] += 1
        label += f" #{seen[label]}" * (seen[label] > 1)
        yield Mutant(path, text.count("\n", 0, start) + 1, label, (start, stop, new))


def _token_edits(code: str) -> Iterator[Edit]:
    for match in re.finditer(r"(?<=\s)\S+(?=\s)", code):
        swapped = [_OPERATORS[match[0]]] if match[0] in _OPERATORS else []
        for new in _COMPARISONS.get(match[0], swapped):
            yield *match.span(), new
    for match in re.finditer(r"\w+", code):
        if match[0] in _WORDS:
            yield *match.span(), _WORDS[match[0]]
    for match in re.finditer(_DROPPED, code):
        yield *match.span(), ""
    for match in re.finditer(_NUMBER, code):
        if match[0].replace("_", "").isdigit():
            yield *match.span(), str(int(match[0]) + 1)
        else:
            value = float.fromhex(match[0]) if "x" in match[0] else float(match[0])
            yield *match.span(), repr(2 * value or 1.0)


def _blank(text: str) -> str:
    return re.sub(r".", " ", text)


def _c_code(text: str) -> tuple[str, list[Edit]]:
    """The text without comments and includes, and the deletion of each one-line statement."""
    code = re.sub(r"(?s)/\*.*?\*/|#(?:include|if|pragma)[^\n]*", lambda m: _blank(m[0]), text)
    return code, [(*match.span(1), ";") for match in re.finditer(_C_STATEMENT, code)]


def _python_code(text: str) -> tuple[str, list[Edit]]:
    """The bodies of functions and private constants, without strings, comments and `raise`s.

    Also the deletion of each statement that acts by a side effect.
    """
    lines, tree = text.split("\n"), ast.parse(text)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def offset(line: int, utf8_column: int) -> int:
        return starts[line - 1] + len(lines[line - 1].encode()[:utf8_column].decode())

    def span(node: ast.stmt | ast.expr) -> tuple[int, int]:
        stop = offset(node.end_lineno or 0, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), stop

    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    bodies = [statement for function in functions for statement in function.body]
    code, deletions = list(_blank(text)), set[Edit]()
    for node in [*filter(is_constant, tree.body), *bodies]:
        code[slice(*span(node))] = text[slice(*span(node))]
    for part in ast.walk(tree):
        is_text = isinstance(part, ast.Constant) and isinstance(part.value, str)
        if isinstance(part, ast.stmt | ast.expr) and (
            is_text or isinstance(part, ast.JoinedStr | ast.Raise)
        ):
            code[slice(*span(part))] = _blank(text[slice(*span(part))])
    for part in (inner for statement in bodies for inner in ast.walk(statement)):
        match part:
            case ast.AugAssign() | ast.Expr(ast.Call()) | ast.Assign([ast.Subscript()]):
                deletions.add((*span(part), "pass"))
    return re.sub(r"#.*", lambda match: _blank(match[0]), "".join(code)), list(deletions)


def is_constant(node: ast.stmt) -> bool:
    """Whether a module's statement sets a name such as `_TOLERANCE`."""
    return isinstance(node, ast.Assign) and bool(re.match(r"\(?_[A-Z_]+\b", ast.unparse(node)))
