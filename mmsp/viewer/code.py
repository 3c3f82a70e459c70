"""Colour source code and JSON.

One pattern serves every language. It is rougher than a real lexer, but many times faster, and no text can make it slow.
"""

import json
import re
from typing import Any

from mmsp.history.transcript import printable
from mmsp.viewer.figures import counted
from mmsp.viewer.markup import Html, join, tag

# What shows of a long output while it is folded. Its end has more room, since a traceback gives its reason there.
_FIRST_LINES, _FIRST_CHARACTERS = 4, 320
_LAST_LINES, _LAST_CHARACTERS = 7, 640
_FEWEST_FOLDED_LINES, _FEWEST_FOLDED_CHARACTERS = 4, 400

_KEYWORDS = """
    and as async await break case catch class const continue def defer do done elif else enum except export extends fi
    finally fn for from func function if impl import in interface is lambda let match mut new not or package private pub
    public raise return select static struct switch then throw try type use var where while with yield
"""
_TOKENS = rf"""
      (?P<key>     "(?:[^"\\\n]|\\.)*+"(?=:) )
    | (?P<string>  "{{3}}[\s\S]*?(?:"{{3}}|\Z) | "(?:[^"\\\n]|\\.)*+"? | (?<!\w)'(?:[^'\\\n]|\\.)*+'? )
    | (?P<literal> \b(?:\d[\w.]*+|true|false|null|nil|True|False|None)\b )
    | (?P<keyword> \b(?:{"|".join(_KEYWORDS.split())})\b )
"""
_COMMENTS = {
    r"\#.*": "bash console dockerfile make py python r rb ruby sh shell toml yaml yml zsh",
    r"//.*|/\*[\s\S]*?(?:\*/|\Z)": "c cpp cs csharp css go java javascript js json jsx kotlin php rs rust swift ts tsx "
    "typescript",
    r"--.*": "haskell lua sql",
}
_PATTERNS = {
    language: re.compile(rf"(?P<comment>(?<!\S)(?:{comment})) | {_TOKENS}", re.VERBOSE)
    for comment, languages in _COMMENTS.items()
    for language in languages.split()
} | {"diff": re.compile(r"(?P<added>^\+.*)|(?P<removed>^-.*)|(?P<comment>^@@.*)", re.MULTILINE)}


def block(source: str, language: str = "") -> Html:
    """A block of code. In a language that is not known, it has no colours."""
    pieces, end = [], 0
    for token in pattern.finditer(source) if (pattern := _PATTERNS.get(language.lower())) else ():
        pieces += [source[end : token.start()], Html(f'<span class="{token.lastgroup}">{join([token[0]])}</span>')]
        end = token.end()
    return tag("pre", tag("code", *pieces, source[end:]))


def output(text: str) -> Html:
    """What a tool gave, exactly. The middle of a long one is folded."""
    text = printable(text)  # or the fold could split a Windows line break
    start = "".join(text[:_FIRST_CHARACTERS].splitlines(keepends=True)[:_FIRST_LINES])
    end = "".join(text[len(start) :][-_LAST_CHARACTERS:].splitlines(keepends=True)[-_LAST_LINES:])
    middle = text[len(start) : len(text) - len(end)]
    lines = middle.count("\n")
    if lines < _FEWEST_FOLDED_LINES and len(middle) < _FEWEST_FOLDED_CHARACTERS:
        return tag("pre.output", tag("code", text))
    size = counted(lines, "more line") if lines >= _FEWEST_FOLDED_LINES else counted(len(middle), "more character")
    # The label is an attribute, so that it is not copied with the text.
    folded = tag("details", tag("summary", aria_label=size), middle)
    return tag("pre.output", tag("code", start, folded, end))


def json_block(value: Any) -> Html:
    """A value as indented JSON."""
    try:
        return block(json.dumps(value, ensure_ascii=False, indent=2), "json")
    except RecursionError:
        return tag("p.note", "This value is nested too deeply to show.")


def fields(values: dict[str, Any]) -> Html:
    """An object as a list of its fields. A text is shown with its line breaks, and without JSON's escapes."""
    rows = (
        tag("div", tag("dt", name), tag("dd", block(value) if value and isinstance(value, str) else json_block(value)))
        for name, value in values.items()
    )
    return tag("dl.fields", *rows)
