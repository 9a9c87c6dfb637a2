"""Frozen test vectors with exact answers, in JSON, for implementations in any language.

The files are `solver.json`, `omnigap.json` and `isotron.json`, beside this one.
`python -m omnitron_reference.vectors FOLDER` computes them afresh and writes them there.
"""

import json
from importlib.resources import files
from typing import Any

__all__ = ["NAMES", "load"]

NAMES = ("solver", "omnigap", "isotron")


def load(name: str) -> list[dict[str, Any]]:
    """The vectors of one file, with "inf", "-inf" and "nan" in their inputs turned into floats."""
    if name not in NAMES:
        raise ValueError(f"name must be one of {', '.join(NAMES)}, not {name!r}")
    vectors = json.loads(files(__name__).joinpath(f"{name}.json").read_bytes())["vectors"]
    return [
        vector | {"input": {key: _decode(value) for key, value in vector["input"].items()}}
        for vector in vectors
    ]


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(entry) for entry in value]
    return float(value) if isinstance(value, str) else value
