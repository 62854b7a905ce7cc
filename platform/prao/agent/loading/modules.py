"""Imports each agent's folder as a package of its own, so that two `tools.py` never meet."""

import builtins
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from prao.agent.loading.built_in import holds_built_in_tools
from prao.agent.loading.problems import Problems
from prao.base.errors import described
from prao.base.values import fingerprint

packages: dict[str, Path] = {}
"""The folders imported so far, by the name of their package."""


def import_tools(folder: Path) -> ModuleType:
    return import_beside(folder, "tools")


def has_module(folder: Path, module: str) -> bool:
    path = folder.joinpath(*module.split("."))
    return path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()


def import_beside(folder: Path, module: str) -> ModuleType:
    """A module of an agent's folder, imported anew only if the folder's code has changed."""
    folder = folder.resolve()
    files = sorted([*folder.glob("*.py"), *folder.glob("*/*.py")])
    package = (
        f"prao_agent_{fingerprint(str(folder), [(file.name, file.read_bytes().hex()) for file in files])}"
    )
    add_package(package, folder)
    return import_module(f"{package}.{module}")


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Around an import: whatever it raises becomes Problems, at the line beside `file` that it came from."""
    try:
        yield
    except Problems:
        raise
    except (Exception, SystemExit) as error:
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
        own = [f"{name}:{line}" for name, line in frames if Path(name).is_relative_to(file.parent.resolve())]
        raise Problems(f"{own[-1] if own else f'{file}:1'}: {described(error)}") from error


def forget_folders() -> None:
    """Have the code of every folder but the built-in ones imported again."""
    for package in [name for name, folder in packages.items() if not holds_built_in_tools(folder)]:
        del packages[package]
        for name in [name for name in sys.modules.copy() if name.partition(".")[0] == package]:
            del sys.modules[name]


def add_package(package: str, folder: Path) -> None:
    if package in packages:
        return
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    spec = ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.path_importer_cache.pop(str(folder), None)
    sys.modules[package], packages[package] = module_from_spec(spec), folder


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in packages else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        if holds_built_in_tools(packages[self.name.partition(".")[0]]):
            return super().get_code(fullname)  # every worker loads all of these, and compiling them is slow
        # No bytecode cache: it would litter the folder, and miss an edit made within the same second.
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        """`import shop` finds the `shop.py` beside `tools.py`, though the folder is not on `sys.path`."""
        package, first = self.name.partition(".")[0], name.partition(".")[0]
        if level == 0 and has_module(packages[package], first):
            return builtins.__import__(name, {"__package__": package}, None, fromlist, 1)
        return builtins.__import__(name, globals, locals, fromlist, level)
