"""Markdown in which HTML is text, a link only shows its address, and a remote image waits for a click."""

from collections.abc import Callable, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mmsp.viewer import code, media
from mmsp.viewer.markup import Html, join, tag

_LONGEST = 50_000  # characters; the parser is slow on some long texts, such as a run of brackets
_DEEPEST = 20  # the parser drops what is nested deeper

# A definition such as `[1]: https://…` would vanish from the page, so it stays text.
_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": _DEEPEST}).disable("reference")


def render(text: str) -> Html:
    """The text as Markdown, or as it stands if it is too long or too deep for that."""
    tokens = _PARSER.parse(text) if len(text) <= _LONGEST else []
    if not tokens or any(token.level >= _DEEPEST - 1 for token in tokens):
        return tag("div.plain", text)
    return tag("div.prose", Html(_PARSER.renderer.render(tokens, _PARSER.options, {})))


def _rule(*kinds: str) -> Callable[[Callable[[Sequence[Token], int], str]], None]:
    """Make a function write these kinds of token, in place of the parser's own renderer."""

    def install(write: Callable[[Sequence[Token], int], str]) -> None:
        def rule(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
            return write(tokens, index)

        for kind in kinds:
            _PARSER.add_render_rule(kind, rule)

    return install


@_rule("fence")
def _fence(tokens: Sequence[Token], index: int) -> str:
    token = tokens[index]
    label = token.info.strip()
    source = code.block(token.content.removesuffix("\n"), label.partition(" ")[0])
    return tag("figure.code", label and tag("figcaption", label), source)


@_rule("link_open")
def _link_start(tokens: Sequence[Token], index: int) -> str:
    return '<span class="link">'


@_rule("link_close")
def _link_end(tokens: Sequence[Token], index: int) -> str:
    start = next(tokens[before] for before in range(index, -1, -1) if tokens[before].type == "link_open")
    address = " ".join(map(str, start.attrs.values()))  # with its title, if it has one
    return "</span>" + join([start.markup != "autolink" and tag("span.address", f" ({address})")])


@_rule("image")
def _image(tokens: Sequence[Token], index: int) -> str:
    token = tokens[index]
    return join([media.image(str(token.attrs["src"])), tag("span.address", f" {token.content}")])


@_rule("th_open", "td_open")
def _cell(tokens: Sequence[Token], index: int) -> str:
    """The page's policy allows no `style` attribute, so a cell's alignment becomes its class."""
    token = tokens[index]
    return f'<{token.tag} class="{str(token.attrs.get("style", "")).removeprefix("text-align:")}">'
