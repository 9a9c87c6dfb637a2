"""Side-by-side timings and quality tables. Run from the `fast` folder with `python -m`."""
