"""Format an answer without changing what it says.

Models write code, paths and sums outside of backticks, where strict Markdown takes characters out of them. So the
parser only finds the blocks, and a block that it would misread is shown as it stands. Within a line, only unmistakable
marks count: a backslash, an entity and HTML are text, and so are underscores, unless they stand around several words.
A link shows its address and cannot be clicked.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mmsp.viewer import code, media
from mmsp.viewer.markup import Html, join, tag

_LONGEST = 50_000  # characters; the parser is slow on some long texts
_DEEPEST = 20  # the parser drops what is nested deeper

# A definition such as `[1]: https://…` would vanish, and so would a line of `=` or `-` under a text.
_PARSER = MarkdownIt("js-default", {"maxNesting": _DEEPEST}).disable(["inline", "reference", "lheading"])

_UNSPACED = "\u2e80-\ud7ff\uff00-\uffef"  # Chinese, Japanese and Korean put no space around a mark
_BEFORE = rf"""(?:(?<![^\s(\["'“‘«—–{_UNSPACED}])|(?<=\*\*/|\w\w-)(?=\*\*))"""  # noqa: RUF001
_AFTER = rf"""(?=[)\]"'”’».,:;!?،؟]*+(?:[\s—–{_UNSPACED}]|$)|['’-]\w|[/-]\*\*[\w`])"""  # noqa: RUF001
_CODE = r"`[^`\n]++`"
_LINK = r"\[(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+\]\((?:[^()\n]|\([^()\n]*+\))++\)"
_CLOSES = r"[^*(\n]*?(?:\)|\w\$)"  # a bracket or a formula that the star is in, as in `(*p)` and `$a *b$`
_INLINE = re.compile(
    rf"""(?<!`)(?P<ticks>`{{1,3}}+)(?!`) (?P<code>[^\n]+?) (?<!`)(?P=ticks)(?!`)
    | {_BEFORE} (?: (?P<link>!?{_LINK})
        | \*\* (?![\s/]) (?P<strong>(?:{_CODE}|[^*\n]|\*(?!\*)|\*(?=\*\*))++) (?<![\s/]) \*\* {_AFTER}
        | (?<!["']) \* (?=[\w"“`\[(]) (?!{_CLOSES})
            (?P<em>(?:{_CODE}|[^*\n]|\*\*[^*\n]++\*\*)++) (?<![\s/]) \* {_AFTER}
        | (?P<bars>__?+) (?P<phrase>[^\s_]++(?:[ ][^\s_]++)++) (?P=bars) {_AFTER}
        | ~~ (?![\s^]) (?P<s>[^~\n]++) (?<!\s) ~~ {_AFTER} )""",
    re.VERBOSE,
)
_BULLETS = {"*": "\N{BULLET}", "-": "\N{EN DASH}"}  # in a pasted diff, `-` and `+` must still differ
_NO_QUOTE = re.compile(r"[-+*>\s\d.)]*>\S")  # such as `>>> 1 + 1` and `>= 5`
_NO_BULLET = re.compile(r" *(?:\* \* (?!\* *$)|\*/)")  # a crontab's line, and the end of a comment in C
_KEYWORD = r"(?:async|class|def|elif|else|except|for|if|try|while|with)\b"
_OPENS_CODE = re.compile(rf"(?m)(?:\{{|^[ \t]*+(?:{_KEYWORD}.*|[a-z_][\w-]*+):) *+\n++(?:  |\t)")
_DIFF = re.compile(r"@@ -\d|-(?: {4}|\t)|\+(?:  |\t)")
_JSON = re.compile(r'\s*+[\[{][\[{\s]*+"')
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_HAS_RIGHT_TO_LEFT = re.compile(f"[{_RIGHT_TO_LEFT}]")
_STARTS_LEFT_TO_RIGHT = re.compile(rf"[\W\d_]*+[^{_RIGHT_TO_LEFT}]")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def render(text: str) -> Html:
    """A printable text as Markdown, or as it stands if it is too long for that."""
    if not (blocks := list(_blocks(_PARSER.parse(text) if len(text) <= _LONGEST else []))):
        return tag("div.plain", text)
    lines, shown = text.split("\n"), []
    for is_code, group in groupby(zip(_are_code(blocks, lines), blocks, strict=True), lambda each: each[0]):
        run = [block for _, block in group]
        if is_code:
            shown.append(code.block("\n".join(lines[_span(run[0][0]).start : _span(run[-1][0]).stop]).rstrip("\n")))
        else:
            shown += (_block(block, lines) for block in run)
    return tag("div.prose", *shown)


def _blocks(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for end, token in enumerate(tokens, 1):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start:end]
            start = end


def _span(token: Token) -> slice:
    return slice(*token.map or [0])


def _are_code(blocks: list[list[Token]], lines: list[str]) -> list[bool]:
    """Which blocks are code without a fence, or would be misread. Those that follow each other share one box."""
    found: list[bool] = []
    for block in reversed(blocks):
        first, span = block[0], _span(block[0])
        is_list = first.type == "bullet_list_open"  # the next line may be the `+` that goes with its `-`
        if is_list and any(map(_DIFF.match, lines[span.start : span.stop + 1])):
            found.append(True)
        elif first.type == "paragraph_open":
            is_diff = any(map(_DIFF.match, lines[span]))
            found.append(is_diff or bool(_OPENS_CODE.search("\n".join(lines[span.start : span.stop + 2]))))
        elif first.markup == "#" and found and found[-1] and lines[span.stop].strip():  # a comment above code
            found.append(True)
        else:
            found.append(first.type == "code_block" or any(_is_misread(each, lines[_span(each)]) for each in block))
    found.reverse()
    for place, (before, block) in enumerate(pairwise(blocks), 1):  # in a diff or YAML, a dash begins no list
        if block[0].type == "bullet_list_open" and before[0].type in ("paragraph_open", "bullet_list_open"):
            found[place] |= found[place - 1] and bool(lines[_span(block[0]).start - 1].strip())
    return found


def _block(tokens: list[Token], lines: list[str]) -> Html:
    first, span = tokens[0], _span(tokens[0])
    if first.type == "paragraph_open":  # the parser takes the indentation off its first line
        text = "\n".join(lines[span])
        return tag("p", text if _JSON.match(text) else _inline(text), dir="auto")
    # A title has no small first letter, and a blank line follows it. Any other may as well be a comment.
    if first.markup == "#" and (tokens[1].content[:1].islower() or lines[span.stop : span.stop + 1] != [""]):
        return tag("h1", tag("span.sign", "# "), _inline(tokens[1].content), dir="auto")
    may_be_mixed = any(map(_HAS_RIGHT_TO_LEFT.search, lines[span]))
    return join(
        tag("span.isolated", _markup(each)) if may_be_mixed and _has_own_direction(each) else _markup(each)
        for each in tokens
    )


def _has_own_direction(token: Token) -> bool:
    """An item such as "Python היא שפה" has none, and goes the way of its list or table."""
    text = token.content
    return token.type == "inline" and not (_STARTS_LEFT_TO_RIGHT.match(text) and _HAS_RIGHT_TO_LEFT.search(text))


def _is_misread(token: Token, source: list[str]) -> bool:
    match token.type:
        case "table_open":  # the parser drops the cells that have no heading
            counts = [len(_CELL_BORDER.split(row.lstrip("> \t").rstrip().removeprefix("|"))) for row in source]
            counts = [count - row.rstrip().endswith("|") for count, row in zip(counts, source, strict=True)]
            return max(counts) > counts[1]
        case "blockquote_open":
            return any(map(_NO_QUOTE.match, source)) or not "".join(source).strip("> ")
        case "bullet_list_open" | "hr" if token.markup.startswith("*") and any(map(_NO_BULLET.match, source)):
            return True
        case "heading_open":  # a comment in pasted code
            is_indented = source[0].startswith(" ") if token.level == 0 else token.markup == "#"
            return is_indented or source[0].rstrip().endswith("#")
    return token.level >= _DEEPEST - 1


def _markup(token: Token) -> Html:
    match token.type:
        case "inline":
            return _inline(token.content)
        case "fence" | "code_block":
            label = token.info.strip()
            source = code.block(token.content.removesuffix("\n"), label.partition(" ")[0])
            return tag("figure.code", label and tag("figcaption", label), source)
        case "list_item_open":  # with its own number, since a browser would count anew
            return Html("<li>" + tag("span.marker", token.info + _BULLETS.get(token.markup, token.markup), " "))
        case "th_open" | "td_open":  # the page's policy allows no `style` attribute
            return Html(f'<{token.tag} class="{str(token.attrs.get("style", "")).removeprefix("text-align:")}">')
    if token.hidden:
        return Html()
    direction = ' dir="auto"' * (token.level == 0)
    return Html(f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}{direction}>")


def _inline(text: str, depth: int = 0) -> Html:
    pieces, end = [], 0
    for found in _INLINE.finditer(text) if depth < _DEEPEST else ():
        kind = str(found.lastgroup)
        if kind == "link":
            marked = _link(found[kind], depth)
        elif kind == "phrase":
            marked = tag("em" if found["bars"] == "_" else "strong", _inline(found[kind], depth + 1))
        else:
            marked = tag(kind, found[kind] if kind == "code" else _inline(found[kind], depth + 1))
        pieces += [text[end : found.start()], marked]
        end = found.end()
    return join([*pieces, text[end:]])


def _link(source: str, depth: int) -> Html:
    label, _, address = source.removeprefix("!")[1:-1].rpartition("](")
    if source.startswith("!") and re.fullmatch(r"(?i:https?://|data:image/\w+;base64,)[!-~]+", address):
        return join([media.image(address), tag("span.address", f" {label}")])
    shown = [tag("span.link", _inline(label, depth + 1)), tag("span.address", " ", tag("bdi", f"({address})"))]
    return join([source.startswith("!") and "!", *shown])
