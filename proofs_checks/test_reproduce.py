"""The command that reproduces the docs' results notices a change, and rewrites only its tables."""

import pytest

from proofs_checks.experiments.drawing import panels
from proofs_checks.reproduce import main
from proofs_checks.results import Plot, Table, Tolerance, markdown

PAGE = "Before.\n\n<!-- loss -->\n\n<!-- end -->\n\n| Peer | Cases |\n| old |\n\nAfter.\n"


def experiments(name="Isotron", loss="0.100", cases=7, n_rows=1):
    def run():
        text = markdown(["Learner", "Loss"], [[name, loss]] * n_rows)
        yield Table(text, Tolerance(0.05, 0.001), "loss")
        yield Table(markdown(["Peer", "Cases"], [["SciPy", cases]]), Tolerance())

    return {"toy": run}


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "experiments.md").write_text(PAGE)
    assert main(["--update"], experiments(), folder) == 0
    return folder


def test_an_update_fills_the_tables_and_keeps_the_prose(docs):
    assert (docs / "experiments.md").read_text() == (
        "Before.\n\n<!-- loss -->\n| Learner | Loss |\n| --- | --- |\n| Isotron | 0.100 |\n\n"
        "Tolerance: 5% plus 0.001.\n<!-- end -->\n\n"
        "| Peer | Cases |\n| --- | --- |\n| SciPy | 7 |\n\nAfter.\n"
    )


@pytest.mark.parametrize("loss", ["0.100", "0.106", "0.094"])
def test_a_result_within_its_tolerance_is_reproduced(docs, loss):
    assert main([], experiments(loss=loss), docs) == 0


@pytest.mark.parametrize(
    "change",
    [{"loss": v} for v in ("0.107", "-0.100", "nan")]
    + [{"name": "PAV"}, {"cases": 8}, {"n_rows": 2}],
    ids=str,
)
def test_any_other_change_fails_and_leaves_the_page_alone(docs, change, capsys):
    before = (docs / "experiments.md").read_text()
    assert main(["toy"], experiments(**change), docs) == 1
    assert "toy: DIFFERS" in capsys.readouterr().out
    assert (docs / "experiments.md").read_text() == before


@pytest.mark.parametrize(("arguments", "folder"), [([], "build"), (["--update"], "docs")])
def test_only_an_update_replaces_the_committed_figures(docs, arguments, folder):
    main(arguments, {"toy": lambda: [Plot("curve", panels()[0])]}, docs)
    assert list(docs.parent.rglob("*.png")) == [docs.parent / folder / "figures" / "curve.png"]


def test_a_table_with_no_place_on_its_page_is_an_error(docs):
    (docs / "experiments.md").write_text("Nothing here.\n")
    with pytest.raises(LookupError, match="no place for the table loss"):
        main([], experiments(), docs)


def test_an_unknown_experiment_is_refused(docs, capsys):
    with pytest.raises(SystemExit):
        main(["tyo"], experiments(), docs)
    assert "no experiment is called tyo: choose from toy" in capsys.readouterr().err
