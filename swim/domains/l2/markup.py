"""EFCAMDAT's `<change>` markup, which is too often broken for an XML parser."""

import html
import re
from dataclasses import dataclass, field

from swim.domains.l2.kinds import EFCAMDAT_CODES, UNKNOWN
from swim.domains.l2.writings import Edit, Marked

TAG = re.compile(r"<(/?)([a-z][a-z0-9]*)(?:\s[^<>]{0,200}?)?(/?)>", re.IGNORECASE)
CDATA_MARK = re.compile(r"<!\[CDATA\[|\]\]>")
PARTS = ("selection", "symbol", "correct")
TIMES_ESCAPED = 3


@dataclass
class _Change:
    parts: dict[str, str] = field(default_factory=dict)
    reading: str | None = None

    def add(self, text: str) -> None:
        if self.reading:
            self.parts[self.reading] += text


def parse_changes(marked_up: str) -> Marked:
    """The learner's own text, and the edits in it. Of nested changes the outermost is kept."""
    text, edits = "", []
    for piece in _pieces(marked_up):
        if isinstance(piece, str):
            text = _extend(text, piece)
            continue
        wrong = " ".join(piece.parts.get("selection", "").split())
        text = _extend(text, wrong)
        # A change without <correct> only highlights. It is no deletion, unless its code says so.
        kind = EFCAMDAT_CODES.get(piece.parts.get("symbol", "").partition(" and ")[0].strip().upper(), UNKNOWN)
        right = " ".join(piece.parts.get("correct", "").split())
        if right != wrong and (right or kind == "extra word" or ("correct" in piece.parts and kind != UNKNOWN)):
            edits.append((len(text) - len(wrong), len(text), right, kind))
    text = text.rstrip()
    return Marked.of(text, [Edit(min(start, len(text)), min(end, len(text)), *rest) for start, end, *rest in edits])


def _extend(text: str, piece: str) -> str:
    """The space beside a change may be missing or doubled. Any other spacing is the learner's."""
    if not text or text[-1].isspace():
        return text + piece.lstrip(" " if text else None)
    return f"{text} {piece}" if text[-1].isalnum() and piece[:1].isalnum() else text + piece


def without_cdata(xml: str) -> str:
    """What a CDATA section holds is kept, and may be markup."""
    return CDATA_MARK.sub("", xml)


def unescape(text: str) -> str:
    for _ in range(TIMES_ESCAPED):
        text = html.unescape(text)
    return text.replace("\xa0", " ")


def _pieces(marked_up: str) -> list[str | _Change]:
    """Stretches of plain text and outermost changes, in turn."""
    pieces: list[str | _Change] = [""]
    open_changes: list[_Change] = []

    def add(text: str) -> None:
        if open_changes:
            open_changes[-1].add(text)
        else:
            pieces[-1] = f"{pieces[-1]}{text}"

    def close() -> None:
        change = open_changes.pop()
        if not open_changes:
            pieces.extend([change, ""])
        else:
            outer = open_changes[-1]
            add(change.parts.get("correct" if outer.reading == "correct" else "selection", ""))

    read = 0
    for tag in TAG.finditer(marked_up):
        add(unescape(marked_up[read : tag.start()]))
        read, closes, name = tag.end(), bool(tag[1]), tag[2].lower()
        if name == "br":
            add("\n")
        elif name == "change" and not closes:
            open_changes.append(_Change())
        elif name == "change" and open_changes:
            close()
        elif name in PARTS and open_changes:
            open_changes[-1].parts.setdefault(name, "")
            open_changes[-1].reading = None if closes or tag[3] else name
        elif name == "tag" and closes and open_changes and not marked_up[read : read + 80].lstrip().startswith("<"):
            close()  # its </change> is missing
    add(unescape(marked_up[read:]))
    while open_changes:
        close()
    return pieces
