"""A digest of the user's own classes, so that a run of edited code is another run."""

import ast
import inspect
import sys
import sysconfig
from functools import cache
from modulefinder import ModuleFinder
from pathlib import Path

from swim.core.hashing import digest

LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def code_digest(cls: type) -> str | None:
    """Of the modules that define the class and its bases, and of those that they import from beside them.

    None for swim's own classes. Comments and layout do not count.
    """
    if cls.__module__.partition(".")[0] == "swim":
        return None
    files = {file for base in cls.__mro__ for file in _files_behind(base, is_named=base is cls)}
    return digest(sorted(_without_layout(file.read_bytes()) for file in files))


def _files_behind(cls: type, is_named: bool) -> list[Path]:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if not (file and file.endswith(".py")) or cls.__module__.partition(".")[0] == "swim":
        return []
    if file.startswith(LIBRARIES) or "site-packages" in Path(file).parts:
        return [Path(file)] if is_named else []
    depth = cls.__module__.count(".") + (inspect.getmodulename(file) == "__init__")
    finder = ModuleFinder([str(Path(file).parents[depth])], excludes=["swim"])
    if cls.__module__ == "__main__":
        finder.run_script(file)
    else:
        finder.import_hook(cls.__module__)
    found = (getattr(module, "__file__", None) for module in finder.modules.values())
    return [Path(name) for name in found if name and name.endswith(".py")]


@cache
def _without_layout(source: bytes) -> str:
    return ast.unparse(ast.parse(source))
