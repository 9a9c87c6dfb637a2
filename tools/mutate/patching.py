"""Put a mutant into a running process. The checkout is never changed."""

from __future__ import annotations

import ast
import gc
import importlib
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType

import cffi

from omnitron import _kernels
from tools.mutate.mutants import ROOT, Mutant, is_constant

Patch = Callable[[], None]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


class NoMutant(Exception):
    """The change does not compile or import, or compiles to the same code."""


class Kernels:
    """Builds of a copy of the C, which stand in for the installed extension."""

    def __init__(self, folder: Path, sanitize: bool) -> None:
        self.folder = shutil.copytree(ROOT / "fast" / "csrc", folder / "csrc")
        self.flags = ["-O1", "-fPIC", "-ffp-contract=off", "-DOMNITRON_PORTABLE"]
        self.flags += SANITIZERS * sanitize
        self.objects = {unit.name: self._compiled(unit.name) for unit in self.folder.glob("*.c")}
        self.ffi = cffi.FFI()
        self.ffi.cdef(re.sub(r"\n#.*", "", (self.folder / "kernels.h").read_text()))

    def patch(self, mutant: Mutant | None) -> Patch:
        changed = self._changed_objects(mutant) if mutant else {}
        for unit, code in (self.objects | changed).items():
            (self.folder / unit).with_suffix(".o").write_bytes(code)
        self._cc("-shared", *map(str, self.folder.glob("*.o")), "-lm", "-o", "kernels.so")
        library = str(self.folder / "kernels.so")
        return lambda: vars(_kernels).update(ffi=self.ffi, lib=self.ffi.dlopen(library))

    def _changed_objects(self, mutant: Mutant) -> dict[str, bytes]:
        copy = self.folder / Path(mutant.path).name
        copy.write_text(mutant.source())
        try:
            units = [copy.name] if copy.suffix == ".c" else self.objects
            changed = {unit: self._compiled(unit) for unit in units}
        except subprocess.CalledProcessError:
            raise NoMutant from None
        finally:
            shutil.copy(ROOT / mutant.path, copy)
        if changed.items() <= self.objects.items():
            raise NoMutant
        return changed

    def _compiled(self, unit: str) -> bytes:
        self._cc("-c", unit, "-o", "unit.out")
        return (self.folder / "unit.out").read_bytes()

    def _cc(self, *arguments: str) -> None:
        command = ["gcc", *self.flags, *arguments]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)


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
