"""The functions that expressions may call, beside JMESPath's own. All are pure, and give null for a null input.

The docstrings are the reference manual.
"""

import base64
import hashlib
import re
import struct
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, TypeVar

from mmsp.engine.language.patterns import portable
from mmsp.protocol import jsontext
from mmsp.protocol.images import dimensions

F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}
_VAIN_SEARCHES = 64  # how often `text_between` may search a long text to its end


class UnreadableError(Exception):
    """A function could not read the content that it was given."""


def _function(function: F) -> F:
    FUNCTIONS[function.__name__.removesuffix("_")] = function
    return function


def as_text(value: Any) -> str:
    """A text as it is, and any other value as JSON. A whole number has no fraction: JSON cannot tell 1.0 from 1."""
    if isinstance(value, str):
        return value
    return jsontext.dumps(int(value) if type(value) is float and value.is_integer() else value).decode()


@_function
def concat(*values: Any) -> str | None:
    """The values, each written as text, joined. Null if any is null, so that a header whose key is missing is left
    out."""
    return None if None in values else "".join(map(as_text, values))


@_function
def joined(texts: Any, separator: str = "") -> str | None:
    """The texts of a list, joined by `separator`, which is empty by default. Members that are not text are skipped."""
    return separator.join([text for text in texts if isinstance(text, str)]) if isinstance(texts, list) else None


@_function
def split(text: Any, separator: str) -> list[str] | None:
    """A list of the text before and the text after the first `separator`. If that is not found, a list of the text
    alone. Null if `separator` is empty."""
    return text.split(separator, 1) if isinstance(text, str) and separator else None


@_function
def text_between(text: Any, pieces: list[Any] | None) -> list[str]:
    """A list of the text before each piece, and then the text after the last: `text_between('a-b+c', ['-', '+'])` is
    `["a", "b", "c"]`. Each piece is looked for after the one before it. A piece that is empty or not found gives `""`.
    A null text counts as `""`."""
    text, start, between = text if isinstance(text, str) else "", 0, []
    in_vain = _VAIN_SEARCHES * (len(text) + 65_536)
    for piece in pieces or ():
        found = text.find(piece, start) if isinstance(piece, str) and piece else None
        if found is None or found < 0:
            between.append("")
            if found and (in_vain := in_vain - (len(text) - start)) < 0:
                raise UnreadableError("too many of the pieces are not in the text")
        else:
            between.append(text[start:found])
            start = found + len(piece)
    return [*between, text[start:]]


@_function
def sections(text: Any, labels: list[str] | None) -> list[dict[str, Any]] | None:
    """The text cut into a list of `{label, text}`, each text trimmed. A line begins a section if what stands before its
    first colon, trimmed, is one of the labels. Text before the first section, unless blank, gets the label null."""
    if not isinstance(text, str):
        return None
    found: list[tuple[str | None, list[str]]] = [(None, [])]
    for line in text.split("\n"):
        label, colon, rest = line.partition(":")
        if colon and label.strip() in (labels or ()):
            found.append((label.strip(), [rest]))
        else:
            found[-1][1].append(line)
    cut = [{"label": label, "text": "\n".join(lines).strip()} for label, lines in found]
    return cut if cut[0]["text"] else cut[1:]


@_function
def zip_(first: Any, second: Any) -> list[list[Any]]:
    """The members of two lists in pairs. The shorter list is filled up with null, and null counts as an empty list."""
    return [list(pair) for pair in zip_longest(first or (), second or ())]


@_function
def upper(text: Any) -> str | None:
    """The text in upper case, by Unicode's default rules."""
    return text.upper() if isinstance(text, str) else None


@_function
def matches(text: Any, pattern: str) -> bool:
    """Whether the regular expression is found anywhere in the text, ignoring case. False for null."""
    return isinstance(text, str) and portable(pattern, re.IGNORECASE).search(text) is not None


@_function
def capture(text: Any, pattern: str) -> str | None:
    """The text that the first group holds in the regular expression's first match, or null. Case matters."""
    match = portable(pattern).search(text) if isinstance(text, str) else None
    return match[1] if match else None


@_function
def distinct(values: Any) -> list[Any] | None:
    """A list of texts or numbers, with only the first occurrence of each."""
    return list(dict.fromkeys(values)) if isinstance(values, list) else None


@_function
def after(text: Any, prefix: str) -> str | None:
    """The text without `prefix` at its start. A text that does not start with it is unchanged."""
    return text.removeprefix(prefix) if isinstance(text, str) else None


@_function
def digest(text: Any) -> str | None:
    """The SHA-256 of the text's UTF-8, as 64 hexadecimal digits."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest() if isinstance(text, str) else None


@_function
def plus(first: Any, *others: Any) -> Any:
    """The sum. After the first argument, anything that is not a number counts as 0."""
    return sum(filter(_is_number, others), first) if _is_number(first) else None


@_function
def minus(total: Any, part: Any) -> Any:
    """`total` less `part`. If `part` is not a number, or is larger than `total`, the result is `total`."""
    if not _is_number(total):
        return None
    return total - part if _is_number(part) and part <= total else total


@_function
def times(number: Any, factor: Any) -> Any:
    """The product, rounded to 15 significant digits, so that ``times(`0.07`, `100`)`` is 7. Null unless both are
    numbers."""
    if not (_is_number(number) and _is_number(factor)):
        return None
    product = float(f"{number * factor:.15g}")  # 0.07 * 100 is not quite 7
    return int(product) if product == int(product) else product


@_function
def get(container: Any, key: Any) -> Any:
    """The value of a map under `key`, written as text, or the member of a list at that index. A negative index counts
    from the end. Null if there is none."""
    if isinstance(container, list):
        is_index = _is_number(key) and -len(container) <= key < len(container) and key == int(key)
        return container[int(key)] if is_index else None
    return container.get(as_text(key)) if isinstance(container, dict) else None


@_function
def to_entries(members: Any) -> list[dict[str, Any]] | None:
    """A map as a list of `{key, value}`, for `$each`. The keys of a list are its positions, from 0."""
    if isinstance(members, list):
        return [{"key": position, "value": member} for position, member in enumerate(members)]
    return [{"key": key, "value": members.get(key)} for key in members] if isinstance(members, dict) else None


@_function
def to_object(entries: Any) -> dict[str, Any] | None:
    """A map from a list of `{key, value}`, each key written as text. Of two equal keys, the later value is kept."""
    return {as_text(entry["key"]): entry.get("value") for entry in entries} if isinstance(entries, list) else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


_BUDGETS = {"none": 0, "minimal": 128, "low": 1024, "medium": 8192, "high": 24576, "xhigh": 24576, "max": 24576}


@_function
def to_budget(level: Any) -> int | None:
    """The tokens of thinking that a level stands for: 0 for `none`, 128 for `minimal`, 1024 for `low`, 8192 for
    `medium`, and 24576 for `high` and above."""
    return _BUDGETS.get(level) if isinstance(level, str) else None


@_function
def to_level(value: Any) -> str | None:
    """The protocol's thinking level for a level's name in any case, or the lowest one whose budget is exactly this
    number. `minimal` gives `none`, and anything else null."""
    wanted = value.lower() if isinstance(value, str) else value if _is_number(value) else None
    level = next((level for level, tokens in _BUDGETS.items() if wanted in (level, tokens)), None)
    return "none" if level == "minimal" else level


@_function
def to_json(value: Any) -> str | None:
    """The value as JSON text, with no spaces. Characters outside ASCII are not escaped."""
    return None if value is None else jsontext.dumps(value).decode()


@_function
def from_json(text: Any) -> Any:
    """The value of a JSON text; null if it is not JSON."""
    try:
        return jsontext.loads_without_nan(str(text)) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None


@_function
def from_openapi(schema: Any) -> Any:
    """An OpenAPI schema as JSON Schema. Keywords go from snake_case to camelCase, null values are dropped, and `type`
    is put in lower case. A true `nullable` makes the type `[type, "null"]`. The same is done under `properties`,
    `items`, `anyOf` and `additionalProperties`, and to each member of a list. Any other value is unchanged."""
    if isinstance(schema, list):
        return [from_openapi(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    result = {re.sub("_(.)", lambda after: after[1].upper(), key): schema.get(key) for key in schema}
    result = {key: value for key, value in result.items() if value is not None}
    for key in result.keys() & {"items", "anyOf", "additionalProperties"}:
        result[key] = from_openapi(result[key])
    if isinstance(properties := result.get("properties"), dict):
        result["properties"] = {name: from_openapi(properties.get(name)) for name in properties}
    if isinstance(kind := result.get("type"), str):
        result["type"] = [kind.lower(), "null"] if result.pop("nullable", False) else kind.lower()
    return result


@_function
def from_base64(text: Any) -> str | None:
    """The UTF-8 text that the base64 holds. It fails on anything that is not base64 of UTF-8."""
    return jsontext.from_base64(text).decode() if isinstance(text, str) else None


@_function
def to_base64(text: Any) -> str | None:
    """The base64 of a text's UTF-8."""
    return base64.b64encode(jsontext.with_whole_characters(text).encode()).decode() if isinstance(text, str) else None


@_function
def standard_base64(text: Any) -> str | None:
    """The same base64, rewritten in the standard alphabet with padding."""
    return base64.b64encode(jsontext.from_base64(text)).decode() if isinstance(text, str) else None


@_function
def floats(vector: Any) -> Any:
    """The list of numbers that base64 of little-endian 32-bit floats holds. A value that is not text is unchanged."""
    if not isinstance(vector, str):
        return vector
    return [number for (number,) in struct.iter_unpack("<f", jsontext.from_base64(vector))]


@_function
def packed_floats(vector: Any) -> str | None:
    """A list of numbers as base64 of little-endian 32-bit floats."""
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode() if isinstance(vector, list) else None


@_function
def media_kind(mime_type: Any) -> str | None:
    """`image`, `audio` or `video` for a MIME type of that kind, `pdf` for the subtype `pdf`, and otherwise `other`.
    Case and parameters are ignored."""
    if not isinstance(mime_type, str):
        return None
    kind, _, subtype = mime_type.lower().partition(";")[0].strip().partition("/")
    return kind if kind in ("image", "audio", "video") else "pdf" if subtype == "pdf" else "other"


@_function
def media_format(mime_type: Any) -> str | None:
    """A MIME type's subtype in lower case, without parameters or a leading `x-`. `jpg` gives `jpeg`, `wave` gives
    `wav`, and `audio/mpeg` gives `mp3`."""
    if not isinstance(mime_type, str):
        return None
    kind, _, subtype = mime_type.lower().partition(";")[0].strip().partition("/")
    aliases = {"jpg": "jpeg", "wave": "wav", "mpeg": "mp3" if kind == "audio" else "mpeg"}
    return aliases.get(subtype, subtype.removeprefix("x-"))


@_function
def to_wav(data: Any, rate: int, channels: int) -> str | None:
    """The base64 of a WAV file, from the base64 of 16-bit little-endian PCM with this sample rate."""
    if not isinstance(data, str):
        return None
    sound, rate, block = jsontext.from_base64(data), int(rate), 2 * int(channels)
    header = struct.pack("<4sI8sIHH", b"RIFF", 36 + len(sound), b"WAVEfmt ", 16, 1, int(channels))
    header += struct.pack("<IIHH4sI", rate, rate * block, block, 16, b"data", len(sound))
    return base64.b64encode(header + sound).decode()


@_function
def to_data_uri(mime_type: Any, data: Any) -> str | None:
    """`data:MIME_TYPE;base64,DATA`, or null if either is null."""
    return concat("data:", mime_type, ";base64,", data)


@_function
def from_data_uri(url: Any) -> dict[str, str] | None:
    """The `{mime_type, data}` of a data URI, without the type's parameters. Null for any other URL. A data URI that has
    no type, or is not marked `;base64`, makes its message invalid."""
    if not isinstance(url, str) or url[:5].lower() != "data:":
        return None
    if not (match := re.match(r"data:([^;,]+)(?:;[^;,]+=[^;,]+)*;base64,", url, re.IGNORECASE)):
        raise UnreadableError("a data URI must have the form data:<mime type>;base64,<data>")
    return {"mime_type": match[1], "data": url[match.end() :]}


@_function
def image_size(url: Any, longest_side: int) -> dict[str, int] | None:
    """The `{width, height}` of a PNG, JPEG, GIF or WebP data URI. A larger image is scaled down to fit `longest_side`,
    each side rounded half up and at least 1. Null for a URL, and for any other data."""
    try:
        size = dimensions(base64.b64decode(url.partition(";base64,")[2]))
    except (ValueError, AttributeError):
        return None
    if size is None:
        return None
    scale = min(1, longest_side / max(*size, 1))
    width, height = (max(1, int(side * scale + 0.5)) for side in size)
    return {"width": width, "height": height}
