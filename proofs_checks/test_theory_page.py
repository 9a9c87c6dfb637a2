"""Everything that docs/theory.md names exists, and it leaves no file of checks out."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from proofs_checks.results import DOCS

PAGE = (DOCS / "theory.md").read_text(encoding="utf-8")
CHECKS = sorted(Path(__file__).parent.glob("test_*.py"))
MAP = [line.strip("|").split("|") for line in PAGE.splitlines() if "](../proofs_checks/" in line]


@pytest.mark.parametrize(("package", "column"), [("omnitron_reference", 2), ("omnitron", 3)])
def test_every_function_in_the_map_exists(package, column):
    names = re.findall(r"`(.+?)`", " ".join(row[column] for row in MAP))
    assert len(names) >= len(MAP)
    assert all(callable(resolve_name(f"{package}.{name}")) for name in names)


def test_every_named_check_exists():
    named = set(re.findall(r"`(test_\w+)`", PAGE))
    source = "".join(path.read_text(encoding="utf-8") for path in CHECKS)
    assert named
    assert named - set(re.findall(r"def (test_\w+)", source)) == set()


def test_the_map_links_to_exactly_the_files_of_checks():
    linked = set(re.findall(r"\.\./proofs_checks/(\w+\.py)", PAGE))
    not_theorems = {"test_reproduce.py", "test_theory_page.py"}
    assert linked == {path.name for path in CHECKS} - not_theorems


def test_every_link_to_a_heading_finds_it():
    for page, anchor in re.findall(r"\]\(([\w.]*)#([\w-]+)\)", PAGE):
        text = (DOCS / (page or "theory.md")).read_text(encoding="utf-8")
        headings = re.findall(r"(?m)^#+ (.+)", text)
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
