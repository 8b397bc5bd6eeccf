"""A digest of the user's own classes, so that a run of edited code is another run."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

from swim.core.hashing import digest


def code_digest(cls: type) -> str | None:
    """Of the modules that define the class and its bases, and of those that they import from beside them.

    None for swim's own classes. Comments and layout do not count. Of an installed library, only the class's own module
    does.
    """
    if _is_swim(cls.__module__):
        return None
    sources: dict[Path, str] = {}
    for base in cls.__mro__:
        file = Path(getattr(sys.modules.get(base.__module__), "__file__", None) or "")
        if file.suffix != ".py" or _is_swim(base.__module__):
            continue
        if not _is_library(file):
            _gather(file, file.parents[base.__module__.count(".") + (file.stem == "__init__")], sources)
        elif base is cls:
            sources[file] = ast.unparse(ast.parse(file.read_bytes()))
    return digest(sorted(sources.values()))


def _gather(file: Path, root: Path, sources: dict[Path, str]) -> None:
    if file not in sources and file.is_file():
        sources[file] = ast.unparse(tree := ast.parse(file.read_bytes()))
        for module in _imported(tree, file, root):
            for candidate in (module.with_name(f"{module.name}.py"), module / "__init__.py"):
                _gather(candidate, root, sources)


def _imported(tree: ast.AST, file: Path, root: Path) -> Iterator[Path]:
    """Where each imported module would lie, if it is beside the file."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*alias.name.split(".")) for alias in node.names if not _is_swim(alias.name))
        elif isinstance(node, ast.ImportFrom) and (node.level or not _is_swim(node.module or "")):
            module = (file.parents[node.level - 1] if node.level else root).joinpath(*(node.module or "").split("."))
            yield from (module, *(module / alias.name for alias in node.names))


def _is_swim(module: str) -> bool:
    return module.partition(".")[0] == "swim"


def _is_library(file: Path) -> bool:
    return file.is_relative_to(Path(ast.__file__).parent) or bool({"site-packages", "dist-packages"} & set(file.parts))
