"""Where the files that a configuration names are."""

from importlib.resources import files
from pathlib import Path

SHIPPED_FOLDERS = ("recipes", "lightning_configs")


class Location(str):
    """A file or folder. In a configuration file, a relative one is read from that file's folder."""

    __slots__ = ()


class Source(str):
    """A recipe, a run, a model folder or the name of a Hub model. Local ones are found like a `Location`."""

    __slots__ = ()


def find_shipped(name: str) -> str:
    """The shipped copy of a `recipes/...` or `lightning_configs/...` path that is absent here; else `name`."""
    folder, _, rest = name.removeprefix("./").partition("/")
    if folder not in SHIPPED_FOLDERS or Path(name).exists():
        return name
    shipped = Path(str(files(f"swim.{folder}"))) / rest
    return str(shipped) if shipped.exists() else name
