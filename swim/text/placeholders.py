"""Plain words in place of anonymisation marks, which a checker or parser would otherwise stumble over."""

import re

# ASAP writes @PERSON1. Learner corpora write *AGE*, sometimes in mid-word.
PLACEHOLDER = re.compile(r"@([A-Z]{2,})\d*|\*([A-Z][A-Z_]+)\d*\*")
ANY_NAME = "Smith"
SUBSTITUTES = {
    "AGE": "20",
    "BIRTH_DATE": "May",
    "CITY": "Boston",
    "DATE": "Monday",
    "FIRST_NAME": "Alex",
    "LOCATION": "Boston",
    "MONEY": "$20",
    "MONTH": "May",
    "NUM": "20",
    "NUMBER": "20",
    "ORGANIZATION": "Microsoft",
    "PERCENT": "20%",
    "PERSON": "Alex",
    "PLACE": "Boston",
    "STATE": "Texas",
    "TIME": "noon",
}


def substitute_placeholders(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The text with a fixed word for each placeholder, and the spans of those words in it."""
    pieces, spans = [], []
    read = written = 0
    for match in PLACEHOLDER.finditer(text):
        word = SUBSTITUTES.get(match[1] or match[2], ANY_NAME)
        start = written + match.start() - read
        pieces += [text[read : match.start()], word]
        read, written = match.end(), start + len(word)
        spans.append((start, written))
    return "".join(pieces) + text[read:], spans
