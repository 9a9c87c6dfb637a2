"""Test a solver or an omnigap function against exact answers. Exits 0 if it passes, 1 if not."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence

from omnitron_reference.conformance.contract import TOLERANCE
from omnitron_reference.conformance.omnigap_contract import OMNIGAP
from omnitron_reference.conformance.runner import CASES, ConformanceError, check
from omnitron_reference.conformance.solver_contract import SOLVER


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m omnitron_reference.conformance",
        description=__doc__,
        epilog=f"A solver's features: {', '.join(SOLVER.features)}. "
        f"An omnigap function's: {', '.join(OMNIGAP.features)}.",
    )
    add = parser.add_argument
    add("target", metavar="module:function")
    add("--omnigap", action="store_true", help="the function computes the omnigap")
    add("--tolerance", type=float, default=TOLERANCE, help="as a share of the scale (%(default)s)")
    add("--cases", type=int, default=CASES, help="how many to generate (%(default)s)")
    add("--seed", type=int, default=0, help="of the generated cases (%(default)s)")
    add("--without", nargs="+", action="extend", default=[], metavar="FEATURE", help="leave out")
    options = vars(parser.parse_args(arguments))
    target, contract = options.pop("target"), OMNIGAP if options.pop("omnigap") else SOLVER

    try:
        function = pkgutil.resolve_name(target)
    except (AttributeError, ImportError, ValueError) as error:
        parser.error(f"cannot load {target}: {error}")
    if not callable(function):
        parser.error(f"{target} is not a function; write module:function")
    try:
        passed = check(contract, function, **options)
    except ConformanceError as error:
        print(f"FAILED {target}: {error}")
        return 1
    except (ImportError, ValueError) as error:
        parser.error(str(error))
    left_out = f", without {' '.join(options['without'])}" if options["without"] else ""
    print(f"passed {target}: {passed} cases at tolerance {options['tolerance']:g}{left_out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
