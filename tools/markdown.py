"""The Python in the manual."""

import re
from pathlib import Path


def python_in(page: Path) -> str:
    """A page's Python blocks, joined in order into one script."""
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
