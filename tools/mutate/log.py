"""What has been tried, kept on disk so that workers share it and a run can be resumed."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any

from tools.mutate.mutants import ROOT, Mutant

PATH = ROOT / "build" / "mutate" / "outcomes.jsonl"


def start_afresh() -> None:
    """Forget every outcome. Which test killed what is kept, since it only orders the tests."""
    hints = [{"key": key, **kill} for key, kill in Log().kills.items()]
    PATH.write_text("".join(f"{json.dumps(hint)}\n" for hint in hints))


class Log:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}  # of each test, without a mutant
        self.outcomes: dict[str, str] = {}
        self.passed = defaultdict[str, set[str]](set)
        self.kills: dict[str, dict[str, Any]] = {}
        self._position = 0
        PATH.parent.mkdir(parents=True, exist_ok=True)
        PATH.touch()
        self.catch_up()

    def outcome(self, mutant: Mutant) -> str:
        return self.outcomes.get(mutant.key, "untried")

    def add(self, **entry: Any) -> None:
        with PATH.open("ab", buffering=0) as file:  # one write, so workers' lines never mix
            file.write(f"{json.dumps(entry)}\n".encode())
        self.catch_up()

    def catch_up(self) -> None:
        with PATH.open("rb") as file:
            file.seek(self._position)
            while (line := file.readline()).endswith(b"\n"):
                self._position += len(line)
                self._absorb(json.loads(line))

    def _absorb(self, entry: dict[str, Any]) -> None:
        self.seconds.update(entry.get("seconds", {}))
        if "outcome" in entry:
            self.outcomes[entry["key"]] = entry["outcome"]
            self.passed[entry["key"]].update(entry.get("passed", []))
        if entry.get("killer") and entry.get("outcome") != "timed out":
            self.kills[entry["key"]] = {name: entry[name] for name in ("path", "line", "killer")}
