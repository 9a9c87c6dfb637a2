"""Saving and loading a model."""

import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from omnitron import MultiIndexModel, _model_file
from omnitron.links import PiecewiseLinear
from tests.test_model import random_model

VERSION_1 = Path(__file__).parent / "data" / "version-1.omnitron"


def contents(model):
    links = [(link.knots.tolist(), link.values.tolist()) for link in model.links]
    return (
        model.coef.tolist(),
        model.head_weights.tolist(),
        links,
        model.lipschitz,
        model.index_bound,
    )


def rewritten(path, changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w", compression) as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if data is not None:
                new.writestr(name, data)
    return path


@pytest.mark.parametrize(("n_heads", "n_columns"), [(1, 1), (3000, 4), (2, 0)])
def test_the_round_trip_is_exact(n_heads, n_columns, tmp_path):
    model = random_model(n_heads, n_columns)
    model.save(str(tmp_path / "model"))
    assert contents(MultiIndexModel.load(tmp_path / "model")) == contents(model)


def test_a_model_pickles():
    model = random_model(3, 2)
    assert contents(pickle.loads(pickle.dumps(model))) == contents(model)


def test_a_version_1_file_opens_whole():
    links = [PiecewiseLinear([0], [0.25]), PiecewiseLinear([-1, 0.1, 2], [0, 0.3, 1])]
    model = MultiIndexModel(
        [[0, 0], [0.5, -1.5]], links, [0.25, 0.75], lipschitz=np.inf, index_bound=3
    )
    assert contents(MultiIndexModel.load(VERSION_1)) == contents(model)


def test_an_interrupted_save_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_bytes(b"old")

    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        random_model(3, 2).save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


def test_saving_keeps_a_link_and_the_old_files_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    random_model(3, 2).save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert len(MultiIndexModel.load(target).links) == 3


def test_no_cut_or_changed_byte_gives_another_model(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "model"
    expected, refusals = contents(MultiIndexModel.load(VERSION_1)), []
    for k in range(len(whole)):
        for damaged in (whole[:k], whole[:k] + bytes([whole[k] ^ 0x81]) + whole[k + 1 :]):
            path.write_bytes(damaged)
            try:
                assert contents(MultiIndexModel.load(path)) == expected
            except ValueError as error:
                refusals.append(str(error))
    assert len(refusals) > len(whole)
    assert all(text.startswith("cannot load a model from") for text in refusals)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"omnitron-version": b"2"}, "format version 2, newer"),
        ({"omnitron-version": b"0"}, "its version is b'0'"),
        ({"omnitron-version": None}, "is not a model"),
        ({"knots": None}, "is damaged"),
        ({"knots": np.array([0.0, 2, 1, 3]).tobytes()}, "increase within a link"),
        ({"values": np.array([0.0, 0, 0.5, 0.4]).tobytes()}, "its values not fall"),
        ({"values": np.array([0.0, 0, 1, 2]).tobytes()}, r"must lie in \[0, 1\]"),
        ({"starts": np.array([0, 1, 9]).tobytes()}, "starts must increase"),
        ({"starts": np.array([0, 0, 4]).tobytes()}, "starts must increase"),
        ({"starts": np.array([1, 2, 4]).tobytes()}, "starts must increase"),
        ({"starts": b""}, "starts must increase"),
        ({"coef": np.full(4, np.nan).tobytes()}, "coef must be finite"),
        ({"coef": np.ones(3).tobytes()}, "cannot load"),
        ({"scalars": np.array([-1.0, 1]).tobytes()}, "lipschitz must be above 0"),
    ],
)
def test_a_wellformed_zip_with_wrong_contents_is_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        MultiIndexModel.load(rewritten(tmp_path / "model", changes))


def test_a_compressed_file_is_refused_before_it_is_unpacked(tmp_path):
    path = rewritten(tmp_path / "model", {"coef": bytes(10**7)}, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed members"):
        MultiIndexModel.load(path)


def test_the_size_limit_holds_for_loading_and_saving(tmp_path, monkeypatch):
    monkeypatch.setattr(_model_file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="the limit for a file is 100"):
        MultiIndexModel.load(VERSION_1)
    with pytest.raises(ValueError, match="the limit for a file is 100"):
        random_model(3, 2).save(tmp_path / "model")


def test_a_missing_file_is_the_usual_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        MultiIndexModel.load(tmp_path / "absent")
