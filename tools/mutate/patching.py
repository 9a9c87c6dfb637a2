"""Put a mutant into a running process. The checkout is never changed."""

from __future__ import annotations

import ast
import gc
import importlib
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType

import cffi

from omnitron import _kernels
from tools.mutate.mutants import ROOT, Mutant, is_constant, original

Patch = Callable[[], None]
SANITIZERS = [
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    "-DOMNITRON_SEPARATE_ARRAYS",
]


class NoMutant(Exception):
    """The change does not compile or import, or compiles to the same code."""


class Kernels:
    """Builds of a copy of the C, which stand in for the installed extension."""

    def __init__(self, sanitize: bool) -> None:
        self.sources = {
            path.name: original(path.relative_to(ROOT).as_posix())
            for path in (ROOT / "fast" / "csrc").glob("*.[ch]")
        }
        self.flags = ["-O1", "-fPIC", "-ffp-contract=off", "-DOMNITRON_PORTABLE"]
        self.flags += SANITIZERS * sanitize
        units = [name for name in self.sources if name.endswith(".c")]
        with tempfile.TemporaryDirectory() as name:
            self._write(folder := Path(name), self.sources)
            self.objects = {unit: self._compiled(folder, unit) for unit in units}
            self.inputs = {unit: self._cc(folder, "-MM", unit).split() for unit in units}
        self.ffi = cffi.FFI()
        self.ffi.cdef(re.sub(r"\n#.*", "", self.sources["kernels.h"]))

    def patch(self, mutant: Mutant | None, folder: Path) -> Patch:
        """Build in an empty folder, which must last until the patch is applied."""
        objects = self.objects | (self._changed_objects(mutant, folder) if mutant else {})
        for unit, code in objects.items():
            (folder / f"{unit}.o").write_bytes(code)
        self._cc(folder, "-shared", *(f"{unit}.o" for unit in objects), "-lm", "-o", "kernels.so")
        library = str(folder / "kernels.so")
        return lambda: vars(_kernels).update(ffi=self.ffi, lib=self.ffi.dlopen(library))

    def _changed_objects(self, mutant: Mutant, folder: Path) -> dict[str, bytes]:
        name = Path(mutant.path).name
        self._write(folder, self.sources | {name: mutant.source()})
        units = [unit for unit, inputs in self.inputs.items() if name in inputs]
        try:
            changed = {unit: self._compiled(folder, unit) for unit in units}
        except subprocess.CalledProcessError:
            raise NoMutant from None
        if changed.items() <= self.objects.items():
            raise NoMutant
        return changed

    @staticmethod
    def _write(folder: Path, sources: dict[str, str]) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text)

    def _compiled(self, folder: Path, unit: str) -> bytes:
        self._cc(folder, "-c", unit, "-o", f"{unit}.o")
        return (folder / f"{unit}.o").read_bytes()

    def _cc(self, folder: Path, *arguments: str) -> str:
        command = ["gcc", *self.flags, *arguments]
        plain = os.environ | {"LD_PRELOAD": ""}  # the compiler itself needs no sanitizer
        return subprocess.check_output(
            command, cwd=folder, env=plain, stderr=subprocess.DEVNULL, text=True
        )


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _code_objects(constant)


class Modules:
    """Swaps the code of live functions, so that a mutant costs no import."""

    def __init__(self) -> None:
        self.functions = [each for each in gc.get_objects() if type(each) is FunctionType]

    def patch(self, mutant: Mutant) -> Patch:
        name = ".".join(Path(mutant.path).with_suffix("").parts[1:])
        namespace, path = vars(importlib.import_module(name)), str(ROOT / mutant.path)
        if Path(namespace["__file__"]).resolve() != Path(path).resolve():
            raise RuntimeError(f"{name} must be imported from the checkout")

        try:
            tree = ast.parse(mutant.source())
            module = compile(tree, path, "exec", dont_inherit=True)
        except SyntaxError:
            raise NoMutant from None
        new = {(code.co_qualname, code.co_firstlineno): code for code in _code_objects(module)}
        constants = [node for node in tree.body if is_constant(node) and node.lineno == mutant.line]
        values = dict[str, object]()
        try:
            exec(compile(ast.Module(constants, []), path, "exec"), namespace, values)
        except Exception:
            raise NoMutant from None
        swaps = [
            (function, new[old.co_qualname, old.co_firstlineno])
            for function in self.functions
            if (old := function.__code__).co_filename == namespace["__file__"]
        ]
        if any(function.__code__.co_freevars != code.co_freevars for function, code in swaps):
            raise NoMutant  # the last call of super() is gone, and Python will not swap such code

        def apply() -> None:
            namespace.update(values)
            for function, code in swaps:
                function.__code__ = code

        return apply
