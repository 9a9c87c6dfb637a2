from types import SimpleNamespace

import numpy as np
import pytest

from omnitron import _kernels

FILL, GUARD = 0x7F, 64  # as a double, 1e306


@pytest.fixture
def dirty_memory(monkeypatch):
    """The kernels get scratch space and outputs full of rubbish, and must write inside them."""
    guards = []

    def empty(shape, dtype=np.float64):
        block = np.full(int(np.prod(shape)) * np.dtype(dtype).itemsize + 2 * GUARD, FILL, np.uint8)
        guards.extend([block[:GUARD], block[-GUARD:]])
        return block[GUARD:-GUARD].view(dtype).reshape(shape)

    monkeypatch.setattr(_kernels, "np", SimpleNamespace(**vars(np) | {"empty": empty}))
    yield
    assert all(np.all(guard == FILL) for guard in guards)
