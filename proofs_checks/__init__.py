"""The theorems as executable checks, and the experiments that the docs report."""
