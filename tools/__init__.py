"""Checks that are too slow for CI. `docs/testing.md` describes them."""
