"""The file that holds a model: an uncompressed zip of raw arrays. `docs/model-file.md` has more."""

from __future__ import annotations

import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

VERSION = 1
MAX_BYTES = 4 << 30
_VERSION_MEMBER = "omnitron-version"


class Arrays(NamedTuple):
    coef: NDArray[Any]
    head_weights: NDArray[Any]
    knots: NDArray[Any]
    values: NDArray[Any]
    starts: NDArray[Any]
    scalars: NDArray[Any]


_DTYPES = dict.fromkeys(Arrays._fields, "<f8") | {"starts": "<i8"}


def write(path: str | os.PathLike[str], arrays: Arrays) -> None:
    _check_size(sum(array.nbytes for array in arrays) + 4096)  # with room for the zip's headers
    target = Path(path).resolve()
    target.parent.stat()  # so that a missing folder is reported under its own name
    draft = target.with_name(f".omnitron-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            # A bare ZipInfo has a fixed date, so that equal models give equal files.
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_VERSION_MEMBER), str(VERSION))
                for name, array in arrays._asdict().items():
                    flat = np.ascontiguousarray(array, _DTYPES[name]).ravel()
                    archive.writestr(zipfile.ZipInfo(name), flat.view(np.uint8).data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Arrays:
    """The arrays, flat. Memory is bounded by the file's size, whatever its headers claim."""
    size = Path(path).stat().st_size
    _check_size(size)
    with Path(path).open("rb") as file, _as_damage(), zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it has compressed members, which the format does not allow")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError("it is damaged: its members claim to be larger than the file")
        version = archive.read(_VERSION_MEMBER)
        if not version.isdigit() or int(version) == 0:
            raise ValueError(f"it is damaged: its version is {version[:20]!r}")
        if int(version) > VERSION:
            raise ValueError(
                f"it has format version {int(version)}, newer than the {VERSION} that this release "
                "reads: upgrade omnitron"
            )
        return Arrays(*(np.frombuffer(archive.read(name), kind) for name, kind in _DTYPES.items()))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"the model takes {size} bytes, but the limit for a file is {MAX_BYTES}")


@contextmanager
def _as_damage() -> Iterator[None]:
    """zipfile reports broken headers in all these ways."""
    try:
        yield
    except (zipfile.BadZipFile, EOFError, KeyError, OSError, OverflowError, RuntimeError) as error:
        raise ValueError(f"it is damaged, or is not a model: {error}") from None


@contextmanager
def blamed_on(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name the file in any complaint about its contents."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot load a model from {os.fspath(path)!r}: {error}") from None
