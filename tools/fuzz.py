"""Fuzz the kernels under ASan and UBSan, and the model loader. Needs clang with libFuzzer.

Each target keeps its corpus, its log and any failing input in build/fuzz/TARGET, and a later run
goes on from that corpus.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "fuzz"
KERNELS = [
    "solve",
    "pool",
    "fit_link",
    "evaluate_links",
    "matrix",
    "descend",
    "bins",
    "smooth_calibration",
]
LOADER = ["model_bytes", "model_members"]
FLAGS = [
    *("-std=gnu11", "-O1", "-g", "-ffp-contract=off", "-DOMNITRON_PORTABLE"),
    "-fsanitize=fuzzer,address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    "-fno-sanitize-coverage=trace-cmp",  # it sees only integers, and costs most of the time
]


def kernel_fuzzer() -> Path:
    """The libFuzzer program, compiled again if a source has changed."""
    program, csrc = BUILD / "kernels", ROOT / "fast" / "csrc"
    sources = [*csrc.glob("*.[ch]"), *(ROOT / "tools").glob("fuzz_*.[ch]")]
    if not program.exists() or program.stat().st_mtime < max(s.stat().st_mtime for s in sources):
        units = [source for source in sources if source.suffix == ".c"]
        subprocess.run(["clang", *FLAGS, "-I", str(csrc), *units, "-o", program], check=True)
    return program


def fuzz(target: str, seconds: int) -> bool:
    """Run one target, print how it went, and return whether it found nothing."""
    folder = BUILD / target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    if target == "model_bytes":
        shutil.copy(ROOT / "tests" / "data" / "version-1.omnitron", folder / "corpus")
    loader = [sys.executable, str(ROOT / "tools" / "fuzz_loader.py")]
    command = [str(kernel_fuzzer())] if target in KERNELS else loader
    options = [f"-max_total_time={seconds}", "-timeout=20", "-len_control=0"]
    options.append(f"-max_len={2048 if target == 'model_bytes' else 256}")
    with (folder / "log").open("w") as log:
        status = subprocess.run(
            [*command, "corpus", *options],
            cwd=folder,
            env=os.environ | {"OMNITRON_FUZZ_TARGET": target},
            stdout=log,
            stderr=log,
        ).returncode
    lines = (folder / "log").read_text(errors="replace").splitlines()
    print(f"{target}:", f"FAILED, see {folder / 'log'}" if status else lines[-1], flush=True)
    return status == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=KERNELS + LOADER, default=KERNELS + LOADER)
    parser.add_argument("--seconds", type=int, default=180, help="for each target")
    arguments = parser.parse_args()
    passed = [fuzz(target, arguments.seconds) for target in arguments.targets]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
