"""The manual's code runs, its links resolve, and it names everything public."""

import doctest
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest

from tools.markdown import python_in

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = ["", ".links", ".losses", ".metrics", ".multicalibration", ".plots"]


@pytest.mark.parametrize("page", list(filter(python_in, PAGES)), ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    exec(compile(python_in(page), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("module", MODULES)
def test_the_api_page_names_everything_public(module):
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(import_module(f"omnitron{module}").__all__) <= words


@pytest.mark.parametrize("module", ["omnitron._solver", "omnitron.losses"])
def test_the_examples_in_docstrings_are_right(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted > failed == 0


def test_the_demo_shows_losses_within_their_bounds(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    rows = re.findall(r"((?: +-?\d\.\d{4}){5})\n", capsys.readouterr().out)
    assert len(rows) == 4
    for ours, linear, bound, *_ in (map(float, row.split()) for row in rows):
        assert ours <= linear + bound


def test_the_solver_imports_neither_heavy_libraries_nor_the_reference():
    code = "import sys, omnitron; omnitron.bounded_isotonic_regression([1, 0]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"sklearn", "scipy", "cvxpy", "omnitron_reference"} & set(loaded.stdout.split())
