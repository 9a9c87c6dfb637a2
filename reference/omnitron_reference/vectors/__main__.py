"""Compute the test vectors and write them to a folder."""

import argparse
from pathlib import Path

from omnitron_reference.vectors import NAMES
from omnitron_reference.vectors.generate import render

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m omnitron_reference.vectors", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in NAMES:
        (folder / f"{name}.json").write_bytes(render(name).encode("ascii"))
