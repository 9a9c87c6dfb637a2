"""One module for each experiment. `python -m proofs_checks.reproduce` runs them."""
