"""Install from an sdist, a wheel and a git URL, each in an empty environment, and run the README.

The git URL installs the last commit.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tools.markdown import python_in

ROOT = Path(__file__).parents[1]
SOURCES = ["sdist", "wheel", "git"]


def run(*command: str | Path, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True)


def locate(source: str, folder: Path) -> str:
    if source == "git":
        return f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "build", "-q", f"--{source}", "--outdir", folder / "dist", cwd=ROOT)
    return next((folder / "dist").iterdir()).as_uri()


def oldest_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    pandas = [name for name in extras["test"] if name.startswith("pandas")]
    wanted = [*project["dependencies"], *extras["reference"], *extras["plot"], *pandas]
    return [name.replace(">=", "==") for name in wanted]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.check_installs", description=__doc__)
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument("--oldest", action="store_true", help="the least versions, not the newest")
    options = parser.parse_args()
    for source in options.sources:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            python = folder / "env" / "bin" / "python"
            run(options.python, "-m", "venv", "env", cwd=folder)
            package = f"omnitron[reference,plot] @ {locate(source, folder)}"
            others = oldest_versions() if options.oldest else ["pandas"]
            run(python, "-m", "pip", "install", "-q", "--no-compile", package, *others, cwd=folder)
            run(python, "-c", python_in(ROOT / "README.md"), cwd=folder)
            suite = "omnitron_reference.conformance", "omnitron:bounded_isotonic_regression"
            run(python, "-m", *suite, "--cases", "100", cwd=folder)
        print(f"{source}: installed, and ran the README", flush=True)


if __name__ == "__main__":
    main()
