"""Results that stand on other pages of the docs, and whose code lives with their subject."""

from omnitron_reference.conformance import peers
from proofs_checks.results import Table, Tolerance


def other_solvers():
    # An iterative solver that ends near a grade's boundary can cross it on another processor.
    yield Table(peers.table(peers.findings()), Tolerance(0.05, 3), page="oracle.md")
