"""A checker that needs no server: a Hunspell dictionary and a few rules."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from spylls.hunspell import Dictionary

from swim.core.errors import UserError
from swim.text.checker import Checker, Flag
from swim.text.grammar_rules import GRAMMAR_RULES

RULES_VERSION = 1  # Part of the checker's name: raise it with any change to what is flagged.
BUNDLED = "en_US"
LONGEST_WORD = 60

LETTER = r"[^\W\d_]"
TOKEN = re.compile(rf"(?P<address>\bhttps?://\S+|\bwww\.\S+|\b\w+@\w[\w.]*)|\w+(?:'{LETTER}+)*")
# A full stop ends no sentence after an initial, a number, a short abbreviation or another full stop.
SENTENCE_BREAK = re.compile(
    rf"(?:\A|(?<={LETTER}{{2}})(?<!\betc)(?<!\b(?:mr|ms|dr|sr|st|vs|ej|uu))(?<!\b(?:mrs|sra))\.\s|[!?]\s)"
    r"\s*+[\"“¿¡(]*+(?=\w)",
    re.IGNORECASE,
)
SPANISH_DIMINUTIVE = re.compile(r"(\w{3,}?)c?it([oa])s?")
PUNCTUATION = re.compile(r",{2,}|(?<!\.)\.\.(?!\.)|,\.|[!?]\.(?!\.)")
SPACING = re.compile(
    rf"(?<=\w) [,;.](?![\w.])|\( (?=\w)|(?<=\w) \)|(?<={LETTER})[,;](?={LETTER})|(?<=[a-zà-ÿ]{{2}})[.!?](?=[A-Z][a-z])"
)


class OfflineChecker(Checker):
    """Checks spelling, casing, punctuation and spacing, and in English and Spanish some common errors of grammar.

    Args:
        language: The name of a Hunspell dictionary, such as es_ES. en_US is bundled; others are looked for in the
            system's folders, where `apt install hunspell-es` and the like put them.
        dictionary: A .dic file, with its .aff beside it, to use for that language instead.
    """

    def __init__(self, language: str = BUNDLED, dictionary: Path | None = None) -> None:
        code, _, region = language.replace("-", "_").partition("_")
        self.code = code.lower()
        self.language = f"{self.code}_{(region or ('US' if self.code == 'en' else code)).upper()}"
        self.dictionary = Path(dictionary) if dictionary else None
        self.grammar = GRAMMAR_RULES.get(self.code)
        grammar = ("grammar",) if self.grammar else ()
        self.categories = (*grammar, "spelling", "casing")
        self.issue_types = ("misspelling", *grammar, "typographical", "whitespace")

    @property
    def name(self) -> str:
        source = f", {self.dictionary.name}" if self.dictionary else ""
        return f"swim offline checker {RULES_VERSION} ({self.language}{source})"

    def find(self, text: str) -> list[Flag]:
        text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        flags = list(self._words(text))
        flags += [Flag(*match.span(), None, "typographical") for match in PUNCTUATION.finditer(text)]
        flags += [Flag(*match.span(), None, "whitespace") for match in SPACING.finditer(text)]
        if self.grammar:
            flags += [Flag(*match.span(), "grammar", "grammar") for match in self.grammar.finditer(text)]
        return sorted(flags, key=lambda flag: flag.start)

    def _words(self, text: str) -> Iterator[Flag]:
        knows = _vocabulary(self.language, self.dictionary)
        sentence_starts = {match.end() for match in SENTENCE_BREAK.finditer(text)}
        tokens = [m for m in TOKEN.finditer(text) if not m["address"] and m[0].replace("'", "").isalpha()]
        # A capital in mid-sentence marks a name, and no dictionary has every name.
        names = {match[0] for match in tokens if match[0][0].isupper() and match.start() not in sentence_starts}
        for match in tokens:
            word = match[0]
            is_pronoun_i = self.code == "en" and word.partition("'")[0] == "i"
            needs_capital = is_pronoun_i or match.start() in sentence_starts
            if len(word) > 1 and word not in names and not knows(word):
                if word.islower() and knows(word.capitalize()):
                    needs_capital = True
                else:
                    yield Flag(*match.span(), "spelling", "misspelling")
            if needs_capital and word.islower():
                yield Flag(*match.span(), "casing", "typographical")


@cache
def _vocabulary(language: str, file: Path | None) -> Callable[[str], bool]:
    dictionary = _load(language, file)

    @lru_cache(maxsize=500_000)
    def knows(word: str) -> bool:
        if len(word) > LONGEST_WORD:
            return False
        # Spanish makes a diminutive of any noun, and its dictionary lists few.
        diminutive = SPANISH_DIMINUTIVE.fullmatch(word) if language.startswith("es_") else None
        stems = [diminutive[1] + ending for ending in ("", "e", diminutive[2])] if diminutive else []
        return any(map(dictionary.lookup, [word, *stems]))

    return knows


def _load(language: str, file: Path | None) -> Dictionary:
    if file is not None:
        try:
            return Dictionary.from_files(str(file.with_suffix("")))
        except (OSError, ValueError, LookupError) as error:
            raise UserError(f"{file} is not a Hunspell .dic file with its .aff beside it ({error}).") from error
    try:
        return Dictionary.from_files(BUNDLED) if language == BUNDLED else Dictionary.from_system(language)
    except LookupError as error:
        raise UserError(
            f"No Hunspell dictionary for {language} is installed. Install it (on Debian or Ubuntu, `apt install "
            f"hunspell-{language.partition('_')[0]}`), or give its .dic file as the checker's `dictionary`."
        ) from error
