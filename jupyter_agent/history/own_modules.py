"""The user's own modules, such as `helpers.py`, and which state of each file the kernel loaded."""

import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

from jupyter_agent.history.named_files import WORD, FileState, absolute, state_of
from jupyter_agent.kernel import own_file

MOST_MODULES = 300
IMPORT = re.compile(r"^[ \t]*(?:from \S+|import .*)", re.M)

Loaded = Mapping[str, Mapping[str, FileState]]  # by package: its files, and those that it imports
NONE_LOADED: Loaded = MappingProxyType({})


class Module(NamedTuple):
    path: str
    state: FileState
    spec: object  # each import or reload makes a new one
    noted: float | None  # the file's time, as `%autoreload` last saw it
    uses: frozenset[str]  # packages


class OwnModules:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._count = 0
        self._seen: set[str] = set()
        self._modules: dict[str, Module] = {}
        self._loaded = NONE_LOADED

    def loaded(self) -> Loaded:
        """Ask after each run: a module that is new or reloaded is taken to be as its file is."""
        names = list(self._modules)
        if self._count != len(sys.modules):
            self._count, new = len(sys.modules), sys.modules.copy().keys() - self._seen
            self._seen |= new
            names += sorted(filter(_file, new))
        if names and sum(map(self._update, names[:MOST_MODULES])):
            by_package: dict[str, list[Module]] = {_package(name): [] for name in names}
            for name, module in self._modules.items():
                by_package[_package(name)].append(module)
            self._loaded = {package: _files(package, by_package) for package in by_package}
        return self._loaded

    def _update(self, name: str) -> bool:
        if not (file := _file(name)):
            return False
        old = self._modules.get(name)
        spec, noted = vars(sys.modules[name]).get("__spec__"), self._noted(name, file)
        if old and old.spec is spec and (old.noted == noted or None in (old.noted, noted)):
            self._modules[name] = old._replace(noted=noted or old.noted)
            return False
        state = state_of(path := absolute(file))
        self._modules[name] = Module(path, state, spec, noted, _imported_by(path, state))
        return True

    def _noted(self, name: str, file: str) -> float | None:
        """`%autoreload` may patch a module without reloading it."""
        magics = getattr(getattr(self._shell, "magics_manager", None), "registry", {})
        reloader = getattr(magics.get("AutoreloadMagics"), "_reloader", None)
        if reloader is None or file in reloader.failed:
            return None
        noted: float | None = reloader.modules_mtimes.get(name)
        return noted


def _files(package: str, by_package: Mapping[str, list[Module]]) -> dict[str, FileState]:
    packages, files = [package], {}
    for each in packages:
        for module in by_package[each]:
            files[module.path] = module.state
            packages += (module.uses & by_package.keys()).difference(packages)
    return dict(sorted(files.items()))


def _package(name: str) -> str:
    return name.partition(".")[0]


@lru_cache(MOST_MODULES)
def _imported_by(path: str, state: FileState) -> frozenset[str]:
    """The words of its import lines, which include the packages. `state` keeps the cache true."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:  # noqa: PTH123
            return frozenset(WORD.findall(" ".join(IMPORT.findall(file.read()))))
    except OSError:
        return frozenset()


def _file(name: str) -> str:
    module = sys.modules.get(name)
    return own_file(vars(module)) if type(module) is ModuleType else ""
