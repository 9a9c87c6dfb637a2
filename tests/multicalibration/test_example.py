"""The example shows what it says: groups flagged before the repair, and none after it."""

import re
import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "audit_and_repair.py"


def test_the_repair_clears_the_flags_and_lowers_the_held_out_loss(capsys):
    runpy.run_path(str(EXAMPLE))
    found = re.findall(r"log loss ([\d.]+), (\d+) groups flagged", capsys.readouterr().out)
    (loss_before, flags_before), (loss_after, flags_after) = found
    assert int(flags_before) > int(flags_after) == 0
    assert float(loss_after) < float(loss_before)
