"""Fetches the ASAP++ scores and the standard folds, which are not in the Kaggle download."""

from pathlib import Path

import pooch

from swim.core.errors import UserError

SCORES_URL = "https://lwsam.github.io/ASAP++/"
FOLDS_URL = "https://raw.githubusercontent.com/nusnlp/nea/becd233ccd4788fd307da77a41b4731d31c0fab9/data/"
SHA256 = {
    "Prompt-1.csv": "94cfbddd1587ceb73718748a45a2a721f41a82b5ceac808a726d554ec635ba40",
    "Prompt-2.csv": "0ce13845b51bbe842e964e92c91789b1b46ebbb1a8a22799c0e338e5ab74f25c",
    "Prompt-3.csv": "df34948746f2a961f07cbe651769abd940ad944c2b76962501bf843032153f08",
    "Prompt-4.csv": "6b804b0a0e6d9144c3c04c77706736f5eb2ea569dc7fc093e742945252615893",
    "Prompt-5.csv": "c0e8267dd074056b58fc8fe5c5c17df06571aef7d225bfb08e5af9cdc75cf804",
    "Prompt-6.csv": "caa03f092ce7b724cb0eaec237d059495f3c9823374f844db430bfcdea019dba",
    "fold_0/dev_ids.txt": "4e03bb0a5c42b0c97aee01feee3a3190a1981c926919faab7be44b0531626028",
    "fold_0/test_ids.txt": "f2a9b55496ef36e45cdb0260eb004f715ae62013980edfc2f463b15fcb8fd296",
    "fold_0/train_ids.txt": "3e048c1f8de0e8b2ccfc71524fdaffb3f3d2a909e0cdedc7c5d1a5aa129ab7ac",
    "fold_1/dev_ids.txt": "f2a9b55496ef36e45cdb0260eb004f715ae62013980edfc2f463b15fcb8fd296",
    "fold_1/test_ids.txt": "4887e001d4adef3d283f5c5e303c249f2a8d4be0d7ceae6f58896058feeb4432",
    "fold_1/train_ids.txt": "548bc7acbaeae0af465d95fd63e712f4a4ab2084cb02258c0514b6b1691ce01e",
    "fold_2/dev_ids.txt": "4887e001d4adef3d283f5c5e303c249f2a8d4be0d7ceae6f58896058feeb4432",
    "fold_2/test_ids.txt": "16f361ccc7a347efc70357b3c3304ab3a7ca23021dcfb1410752367d64053b49",
    "fold_2/train_ids.txt": "eed33e6e97ba07bc3c6f0ad9b56ba8b1f8cbd7d775f86e98e246092e8c641a04",
    "fold_3/dev_ids.txt": "16f361ccc7a347efc70357b3c3304ab3a7ca23021dcfb1410752367d64053b49",
    "fold_3/test_ids.txt": "292ec9e06fb4eddb7be899c97979990c62b839e8f1c70310aa324a89dc5981e8",
    "fold_3/train_ids.txt": "895f4d7ad56da1eeb20979444fb944f9756821b135d41be3d6ee98af8092aa4c",
    "fold_4/dev_ids.txt": "292ec9e06fb4eddb7be899c97979990c62b839e8f1c70310aa324a89dc5981e8",
    "fold_4/test_ids.txt": "4e03bb0a5c42b0c97aee01feee3a3190a1981c926919faab7be44b0531626028",
    "fold_4/train_ids.txt": "7b0f9f868ed2740d72d7bd838735020050575f363d1f10d28f15ee23ade41c67",
}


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
