"""Hypothesis profiles: `quick` is seeded and the default; `--hypothesis-profile long` explores.

`OMNITRON_NATIVE` names another build of the kernels to test, such as a sanitized or mutated one.
"""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=2000, derandomize=False, print_blob=True
)
settings.load_profile("quick")

if path := os.environ.get("OMNITRON_NATIVE"):
    sys.modules["omnitron._native"] = module_from_spec(
        spec_from_file_location("omnitron._native", path)
    )
