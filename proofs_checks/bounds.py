"""How a check holds a floating-point value to a theorem's bound."""

from hypothesis import target
from pytest import approx  # noqa: PT013

# The fast solver may be off by 1e-12, and an inverse link of up to about 100 multiplies that.
ROUNDING = 1e-9
# What cvxpy's default accuracy of 1e-8 leaves after the same multiplication.
CONVEX_SOLVER = 1e-6


def assert_at_most(value, bound):
    """Assert value ≤ bound up to rounding, and steer hypothesis to where the bound is tight."""
    value, bound = float(value), float(bound)
    target(value / bound if bound > ROUNDING else value - bound)
    assert value <= bound + ROUNDING


def about(value):
    """Equal to `value` up to rounding."""
    return approx(value, rel=0, abs=ROUNDING)
