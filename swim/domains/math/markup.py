"""A problem's HTML and MathML as plain text."""

import re

from lxml import etree, html

BLOCKS = {"p", "div", "br", "li", "tr", "table", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6"}
WIRIS = str.maketrans("«»¨§", '<>"&')
NO_ALT = {"", "no alt", "none"}
FORMULAS = {"mfrac": "{}/{}", "msup": "{}^{}", "msub": "{}_{}", "mroot": "{}^(1/{})", "msubsup": "{}_{}^{}"}


def plain_text(markup: str) -> str:
    try:
        text = _text(html.fragment_fromstring(markup, create_parent="div"))
    except (etree.LxmlError, ValueError):  # control characters, or nothing but a declaration
        text = markup
    return "\n".join(line for line in (" ".join(line.split()) for line in text.split("\n")) if line)


def _text(element: html.HtmlElement) -> str:
    tag = element.tag.rpartition(":")[2] if isinstance(element.tag, str) else "script"  # a comment's is a function
    if tag in ("script", "style", "annotation"):
        return ""
    if tag == "img":
        return _image(element)
    if tag in FORMULAS and len(element) == FORMULAS[tag].count("{}"):
        before = element.getprevious()
        mixed_number = tag == "mfrac" and before is not None and before.tag == "mn"
        return " " * mixed_number + FORMULAS[tag].format(*(_operand(_text(part)) for part in element))
    inner = _flow(element.text) + "".join(_text(child) + _flow(child.tail) for child in element)
    if tag == "ast-r":
        return f"____{inner}"
    if tag in ("td", "th"):
        return f"{inner.replace(chr(10), ' ')} | " if element.getnext() is not None else inner.replace("\n", " ")
    wrapped = {"msqrt": f"sqrt({inner})", "mfenced": f"({inner})", "sup": f"^{_operand(inner)}"}
    return f"\n{inner}\n" if tag in BLOCKS else wrapped.get(tag, inner)


def _flow(text: str | None) -> str:
    """A line break in the source is only a space."""
    return (text or "").replace("\n", " ")


def _operand(text: str) -> str:
    return text.strip() if re.fullmatch(r"\s*[\w.]*\s*", text) else f"({text.strip()})"


def _image(image: html.HtmlElement) -> str:
    formula, alt = image.get("data-mathml", ""), image.get("alt", "").strip()
    if formula or alt.startswith("«math"):
        return plain_text((formula or alt).translate(WIRIS))
    return "[image]" if alt.lower() in NO_ALT else alt
