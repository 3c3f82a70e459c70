"""What a model table can say of a model. `schemas/models.schema.json` and its reference are generated from this."""

from typing import Annotated, Literal, TypedDict

Level = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Input = Literal["text", "image", "pdf", "audio", "video"]
Taken = bool | Literal["without_thinking"]


class Facts(TypedDict, total=False):
    """What one model takes. A fact that is absent or null is not known, and then nothing is refused on its account."""

    family: Annotated[str | None, "The name of its family. The table gives it, so a row need not."]
    kind: Annotated[Literal["chat", "embedding", "speech"] | None, "What it answers with: messages, vectors or audio."]
    context: Annotated[int | None, "The most tokens that a request may hold."]
    max_output: Annotated[int | None, "The most tokens that an answer may have."]
    inputs: Annotated[list[Input] | None, "What a message to it may hold."]
    thinking: Annotated[
        Literal["never", "always", "switch", "effort", "budget", "adaptive"] | None,
        "How its thinking is set. `never` and `always` cannot be set, so no level is sent. `switch` is turned on and "
        "off, in words that differ from host to host. `effort` takes a level by name, and `budget` a number of tokens. "
        "`adaptive` is turned on, and takes a level as well.",
    ]
    levels: Annotated[list[Level] | None, "Its thinking levels. Without `none`, it cannot stop thinking."]
    level_for: Annotated[
        dict[str, Level] | None, "The level to send for one that it lacks, if that is not the nearest."
    ]
    budgets: Annotated[dict[str, int] | None, "The tokens of thinking that each level stands for."]
    thinks_by_default: Annotated[bool | None, "Whether it thinks when no level is given."]
    thinking_off: Annotated[str | None, "Its word for thinking that is off, if that is not the wire's usual one."]
    sampling: Annotated[
        Taken | Literal["fixed"] | None,
        "Whether it takes sampling settings. `fixed` allows only the value 1, which is then left out; so does "
        "`without_thinking` while the model thinks.",
    ]
    forced_tools: Annotated[Taken | None, "Whether `tool_choice` can force a call."]
    fast_mode: Annotated[bool | None, "Whether it has a fast tier."]
    cache: Annotated[Literal["marks"] | None, "`marks`: it caches only the prefixes that the request marks."]
    call_ids: Annotated[
        Literal["short", "plain"] | None,
        "Which call ids it takes. `short`: at most 40 characters on Chat Completions. `plain`: letters, digits, `_` "
        "and `-`, each id used once.",
    ]
    signs_calls: Annotated[bool | None, "Whether its tool calls carry signatures that must go back."]
    results_alone: Annotated[bool | None, "Whether the assistant must speak between tool results and the user's text."]
    max_image_patches: Annotated[int | None, "How many squares of 32 pixels an image may have at its original size."]
    speaker_parts: Annotated[bool | None, "Whether a script for two voices goes as one part for each turn."]


class Row(Facts, total=False):
    """Some models, and what is true of them."""

    ids: Annotated[
        list[str],
        "The ids that the row names, in any host's spelling. An id that ends in `*` also names those whose last word "
        "only starts that way.",
    ]
    like: Annotated[
        str | None, "The id of the model that this row changes, in place of the row before it. Null starts afresh."
    ]


class ModelTable(TypedDict, total=False):
    """The models of one family. A table with no `family` corrects or adds to what the other tables say."""

    family: Annotated[str | list[str], "The words that mark an id as one of this family. The first is its name."]
    models: Annotated[
        list[Row],
        "In a family, each row changes the one before it, and the last holds for an id that none names. With no "
        "family, each row stands alone, and is laid over what is otherwise known of the ids that it names.",
    ]
    editions: Annotated[
        list[Row],
        "Rows for words that mean the same on every version, such as `pro`. Each whose word is in the id is laid over "
        "the model's row, unless that row's own id has the word.",
    ]
