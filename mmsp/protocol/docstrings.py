"""What a docstring in Google, Sphinx or NumPy style says of a function and of its parameters."""

import re
from collections.abc import Iterator

_PARAMETERS = "Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Other Parameters"
_OTHERS = "Returns?|Yields?|Raises|Examples?|See Also|References"  # these speak to a programmer
_HEADING = re.compile(rf"^(?:({_PARAMETERS})|{_OTHERS})(?::| *\n-{{3,}}) *$", re.MULTILINE | re.IGNORECASE)
_SPHINX_FIELD = re.compile(r"^:\w[^:\n]*:(?!`)", re.MULTILINE)  # not a role, such as :class:`Path`
_SPHINX_ENTRY = re.compile(r":(?:param|parameter|arg|argument|key|keyword) (?:[^:]* )?(\w+):(.*)", re.DOTALL)
_GOOGLE_ENTRY = re.compile(r"(\w+) *(?:\(.*?\))? *:(.*)", re.DOTALL)
_NUMPY_ENTRY = re.compile(r"(\w+(?:, *\w+)*)[^\n]*(.*)", re.DOTALL)


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The prose before the first section, and each parameter's description. `text` is as `inspect.getdoc` gives it."""
    headings = list(_HEADING.finditer(text))
    entries = [_SPHINX_ENTRY.match(entry) for entry in _entries(text)]
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(text)], strict=False):
        if heading[1]:
            style = _GOOGLE_ENTRY if ":" in heading[0] else _NUMPY_ENTRY
            entries += map(style.match, _entries(text[heading.end() : end]))
    described = {name.strip(): " ".join(entry[2].split()) for entry in entries if entry for name in entry[1].split(",")}
    prose_end = min((mark.start() for mark in (*headings, *_SPHINX_FIELD.finditer(text))), default=len(text))
    return text[:prose_end].strip(), described


def _entries(section: str) -> Iterator[str]:
    """Each line that is indented as the first one is, with the deeper lines under it, up to one indented less."""
    if first := re.search(r"^( *)\S", section, re.MULTILINE):
        indent = first[1]
        section = re.split(rf"\n(?!{indent}|\n)", section[first.start() :])[0]
        yield from re.findall(rf"^{indent}(\S.*(?:\n+{indent} .*)*)", section, re.MULTILINE)
