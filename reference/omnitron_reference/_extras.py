"""The optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reference_extra() -> Iterator[None]:
    """Around an import of cvxpy or hypothesis: if it is missing, say what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this part of omnitron_reference needs {error.name}: "
            'from a checkout of omnitron, run pip install ".[reference]"',
            name=error.name,
        ) from error
