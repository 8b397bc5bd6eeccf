"""One spelling for names and texts that people type in several."""

import re
import unicodedata


def clean_text(cell: str) -> str:
    """One spelling for line ends and accents, which differ between the programs that save a table."""
    return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").replace("\r", "\n")).strip()


def fold(value: str) -> str:
    """The same for values that differ only in letter case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def snake_case(name: str) -> str:
    """`Word Choice`, `word-choice` and `WordChoice` as `word_choice`."""
    spaced = fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", name))
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in spaced).split())


def loose_name(name: str) -> str:
    """The same for names that differ only in letter case, spacing or punctuation."""
    return snake_case(name).replace("_", "")


def person_key(name: str) -> str:
    """The same for one person's name or id in other case, spacing or punctuation. `1-12` and `11-2` stay apart."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", snake_case(fold(name).removesuffix(".0"))) or fold(name)
