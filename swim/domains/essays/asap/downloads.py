"""Fetches the ASAP++ scores and the standard folds, which are not in the Kaggle download."""

from pathlib import Path

import pooch

from swim.core.errors import UserError

SCORES_URL = "https://lwsam.github.io/ASAP++/"
FOLDS_URL = "https://raw.githubusercontent.com/nusnlp/nea/becd233ccd4788fd307da77a41b4731d31c0fab9/data/"
SHA256 = dict(map(str.split, Path(__file__).with_name("sha256.txt").read_text().splitlines()))


def find_or_download(folder: Path, names: list[str]) -> dict[str, Path]:
    """Each file from the user's folder if it is there, else from the cache, which is filled on first use."""
    files = {name: folder / name for name in names}
    absent = [name for name, file in files.items() if not file.exists()]
    for position, name in enumerate(absent):
        try:
            files[name] = Path(pooch.retrieve(_url(name), SHA256[name], name, pooch.os_cache("swim") / "asap"))
        except (OSError, ValueError) as error:
            cause = "its checksum is not the expected one" if isinstance(error, ValueError) else type(error).__name__
            wanted = "".join(f"\n  {_url(other)} as {folder / other}" for other in absent[position:])
            raise UserError(f"Could not download {name} ({cause}). Try again, or save these files:{wanted}") from error
    return files


def _url(name: str) -> str:
    return (FOLDS_URL if name.startswith("fold_") else SCORES_URL) + name
