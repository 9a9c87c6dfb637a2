"""Atheris targets for the model loader. $OMNITRON_FUZZ_TARGET picks one.

A file must either be refused with a `ValueError` that names it, or give a model that predicts.
"""

from __future__ import annotations

import inspect
import io
import os
import sys
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["omnitron"]):
    from omnitron import MultiIndexModel
    from omnitron.links import Logistic, Ramp

SAVED = Path(__file__).parents[1] / "tests" / "data" / "version-1.omnitron"
with zipfile.ZipFile(SAVED) as saved:
    MEMBERS = {name: saved.read(name) for name in saved.namelist()}
EXTREMES = [0, -0.0, 1, -1, 0.5, 5e-324, 1e-300, 1e300, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]


def with_changed_members(data: bytes) -> bytes:
    """A well-formed zip, in which the fuzzer has replaced, added or dropped entries."""
    source, members = atheris.FuzzedDataProvider(data), dict(MEMBERS)
    while source.remaining_bytes():
        name = source.PickValueInList(list(members))
        entry = source.PickValueInList(
            [
                lambda: np.float64(source.PickValueInList(EXTREMES)).tobytes(),
                lambda: np.int64(source.ConsumeIntInRange(-1, 8)).tobytes(),
                lambda: source.ConsumeBytes(source.ConsumeIntInRange(0, 8)),
            ]
        )()
        start = 8 * source.ConsumeIntInRange(0, len(members[name]) // 8)
        stop = start + source.PickValueInList([8, 8, 0])
        members[name] = members[name][:start] + entry + members[name][stop:]
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents)
    return file.getvalue()


def load_and_predict(path: Path) -> None:
    try:
        model = MultiIndexModel.load(path)
    except ValueError as error:
        if path.name not in str(error):
            raise
        return
    # Rows this small keep every index finite.
    X = np.outer([-1, 0, 0.3, 1], np.ones(model.coef.shape[1])) / (model.coef.shape[1] + 1)
    for p in (model.predict_heads(X), model.predict_mean(X)):
        assert np.all((p >= 0) & (p <= 1))
    for link in (Logistic(), Ramp()):
        assert np.isfinite(model.predict_action(X, link)).all()


def main() -> None:
    targets: dict[str, Callable[[bytes], bytes]] = {
        "model_bytes": bytes,
        "model_members": with_changed_members,
    }
    as_file = targets[os.environ["OMNITRON_FUZZ_TARGET"]]
    for function in [*vars(zipfile).values(), *vars(zipfile.ZipFile).values()]:
        if inspect.isfunction(function):  # zipfile was imported before Atheris could see it
            atheris.instrument_func(function)
    warnings.simplefilter("error")
    path = Path("fuzzed.omnitron")

    def try_input(data: bytes) -> None:
        path.write_bytes(as_file(data))
        load_and_predict(path)

    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
