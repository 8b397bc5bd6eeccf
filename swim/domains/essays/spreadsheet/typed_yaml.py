"""A YAML file that a person typed: every value is text until asked for, and every mistake names its line."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import yaml

from swim.core.errors import UserError
from swim.core.spelling import clean_text, fold
from swim.tables.cells import parse_number
from swim.tables.formats import decode

MAX_YAML_BYTES = 2_000_000
# As in `question #2`. A comment that is meant as one has a space after its #.
HASH_IN_TEXT = re.compile(r" #[^\s#]")


@dataclass(frozen=True)
class Entry:
    """A value in the file. YAML's own types are not used, since they turn a task `007` into 7 and `no` into False."""

    path: Path
    name: str
    node: yaml.Node

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.path}, line {self.node.start_mark.line + 1}: {problem}")

    @property
    def is_empty(self) -> bool:
        return self.node.tag.endswith(":null") or self.node.value == ""

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f"`{self.name}` must be text. Put it in quotes.")
        if self.node.style is not None:
            return clean_text(self.node.value)
        end = self.node.end_mark
        if HASH_IN_TEXT.match(end.buffer or "", end.pointer or 0):
            raise self.error(f"YAML would drop everything from the # in `{self.name}`. Put the text in quotes.")
        # Word processors curl the quotes that were typed around a value.
        return "" if self.is_empty else clean_text(re.sub(r"^“([^“”]*)”$|^\u2018(.*)\u2019$", r"\1\2", self.node.value))

    def number(self) -> float:
        if fraction := re.fullmatch(r"(\d{1,3})/([1-9]\d?)", self.text()):
            return int(fraction[1]) / int(fraction[2])
        if (number := parse_number(self.text())) is None:
            raise self.error(f"`{self.name}` must be a number, not {self.text()!r}.")
        return number

    def items(self) -> list[Entry]:
        """The entries of a list, or of `a, b` typed without its brackets."""
        if isinstance(self.node, yaml.SequenceNode):
            return [Entry(self.path, self.name, node) for node in self.node.value]
        if self.is_mapping:
            raise self.error(f"`{self.name}` must be a list, such as [a, b].")
        marks = self.node.start_mark, self.node.end_mark
        return [Entry(self.path, self.name, yaml.ScalarNode("", part, *marks)) for part in self.text().split(",")]

    def named(self) -> dict[str, Entry]:
        """The entries of a mapping whose keys the user chooses."""
        if self.is_empty:
            return {}
        if not self.is_mapping:
            raise self.error(f"`{self.name}` must hold `name: value` lines, with a space after each colon.")
        entries: dict[str, Entry] = {}
        seen = set()
        for key_node, node in self.node.value:
            key = Entry(self.path, self.name, key_node)
            if fold(name := key.text()) in seen:
                raise key.error(f"`{name}` appears twice in `{self.name}`. Remove or rename one.")
            seen.add(fold(name))
            entries[name] = Entry(self.path, name, node)
        return entries

    def settings(self, known: Collection[str]) -> dict[str, Entry]:
        """The entries of a mapping with fixed keys, without those left empty."""
        entries = {fold(name): entry for name, entry in self.named().items()}
        for name, entry in entries.items():
            if name not in known:
                close = "".join(f" Is it `{match}`?" for match in get_close_matches(name, known, 1))
                raise entry.error(
                    f"`{self.name}` has no setting `{entry.name}`; it takes {', '.join(known)}.{close} "
                    "Check the spelling, the indentation and the space after the colon."
                )
        return {name: entry for name, entry in entries.items() if not entry.is_empty}


def read_typed_yaml(path: Path) -> Entry:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_YAML_BYTES / 1e6:.0f} MB. Is it the right file?")
    # YAML allows neither tabs nor no-break spaces around keys, but editors put them there unseen.
    text = re.sub(r"\r\n?", "\n", decode(path))
    text = re.sub(r"(?m)^[ \t\xa0]+|:[ \t\xa0]+|(?<=\S)[ \t\xa0]+$", _plain_spaces, text)
    try:
        node = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        lines = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        raise UserError(
            f"{path}, line {' to '.join(map(str, lines))}: not valid YAML ({error.problem}). Check the indentation. "
            "Text with a colon or quotation marks is safest as `text: |`, then the text, indented, on the next lines."
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not a YAML text file. Save it as plain text (UTF-8).") from error
    if node is None or Entry(path, path.name, node).is_empty:
        raise UserError(f"{path} is empty. `swim init TABLE --out DIR` drafts one.")
    return Entry(path, path.name, node)


def _plain_spaces(match: re.Match[str]) -> str:
    return match[0].replace("\t", "  ").replace("\xa0", " ")
