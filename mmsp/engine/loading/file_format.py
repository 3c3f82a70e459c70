"""The keys of a mapping file. `schemas/mapping.schema.json` and the reference page are generated from this."""

from typing import Annotated, Any, Literal, TypedDict

from mmsp.engine.loading.facts import Facts, Level

TemplateSource = Any
ConditionSource = str | bool
Kind = Literal["text", "thinking", "tool_call", "inline_data", "inline_thinking"]


class EndpointSection(TypedDict, total=False):
    """Where requests go, and where their key comes from."""

    base_url: Annotated[
        TemplateSource,
        "The default base URL. Root: `env`. A file that sets it, or `base_url_env`, inherits nothing else under "
        "`endpoint`, so that one host's key never goes to another.",
    ]
    base_url_env: Annotated[str | None, "The variable that replaces the default base URL."]
    api_key_env: Annotated[
        str | list[str] | None,
        "The variable that holds the key; of several, the first that is set. With none, no key is needed.",
    ]
    key_optional: Annotated[bool, "Go on without a key: the server is open, or `request.sign_in` finds credentials."]
    env: Annotated[
        list[str], "Variables that templates may read as `env.NAME`. They go only where the environment's key may."
    ]
    trusted: Annotated[
        str, "A regular expression: other base URLs, matched whole, to which the environment's key may go."
    ]


class RequestSection(TypedDict, total=False):
    """The HTTP request, a POST of JSON. Roots: `model`, `config`, `base_url`, `env`."""

    base_url: Annotated[TemplateSource, "The HTTP URL that the base URL stands for, if it is not one itself."]
    path: Annotated[
        TemplateSource,
        "Appended to the base URL: text, or a list of pieces. The value of each expression is percent-encoded. "
        "Further root: `project`, from `sign_in`.",
    ]
    query: Annotated[dict[str, TemplateSource] | None, "Query parameters."]
    headers: Annotated[
        dict[str, TemplateSource] | None,
        "Headers. Further root: `api_key`, which nothing else may read but `sign_in` and `when`.",
    ]
    body: Annotated[
        TemplateSource, "The body. Further roots: `messages` (all entries) and `seen`. Layers merge it at every depth."
    ]
    per_message: Annotated[bool, "Make one request for each message, and sum their usage."]
    sign_in: Annotated[
        TemplateSource,
        "A mechanism that signs in. `{sigv4: {service, region}}` signs the request, with the key `ID,SECRET[,TOKEN]` "
        "or the usual credential chain. `{oauth: {scope, project}}` trades a service account's JSON, or the default "
        "credentials, for a token, which becomes `api_key`. Further root: `api_key`.",
    ]


class CallIds(TypedDict, total=False):
    """Call ids that the wire would refuse are replaced, in call and result, by 9 hex digits of their SHA-256."""

    pattern: Annotated[str | None, "A regular expression that a whole id must match."]
    unique: Annotated[bool, "No id may be used twice in a request."]


class Signatures(TypedDict, total=False):
    """Move `fidelity.signature` off the thinking items of an assistant message, in this order."""

    first_needs_one: Annotated[
        Kind, "If the first item of this kind is unsigned, it takes the nearest earlier thinking's."
    ]
    otherwise: Annotated[str, "What that item gets when there is none to take."]
    pass_on_to: Annotated[list[Kind], "Each signature left on thinking moves to the next unsigned item of these kinds."]


class PrepareSection(TypedDict, total=False):
    """Mechanisms that run on a copy of the conversation before any template."""

    merge: Annotated[
        Literal["results", "roles"] | None,
        "`results`: join the neighbours of one role inside a tool turn, results first. `roles`: join all of them.",
    ]
    only_last: Annotated[bool, "Send the last message alone."]
    download_images: Annotated[bool, "Replace each image URL by a data URI."]
    call_ids: Annotated[CallIds, "Rewrite call ids."]
    signatures: Annotated[Signatures, "Move signatures between items."]
    passthrough: Annotated[
        bool, "The server speaks the protocol: send `messages` and `config` as given, and write no trace."
    ]


class ItemsSection(TypedDict, total=False):
    """One template for each kind of item, giving a part or a list of parts. Null leaves the item out, and a kind that
    is not listed is refused. Roots: `item`, `message`, `seen`, `model`, `config`."""

    text: Annotated[TemplateSource, "`item.text`."]
    image_url: Annotated[TemplateSource, "`item.image_url`, a URL or a data URI."]
    inline_data: Annotated[TemplateSource, "`item.data` (base64) and `item.mime_type`."]
    thinking: Annotated[TemplateSource, "`item.thinking`."]
    inline_thinking: Annotated[TemplateSource, "`item.data` (base64) and `item.mime_type`."]
    tool_call: Annotated[TemplateSource, "`item.name`, `item.arguments` (an object) and `item.tool_call_id`."]
    tool_result: Annotated[
        TemplateSource, "`item.text`, `item.images` and `item.tool_call_id`. Further root: `call`, which it answers."
    ]
    embedding: Annotated[TemplateSource, "`item.embedding`."]
    other: Annotated[TemplateSource, "For every kind that is not listed."]


class Fragment(TypedDict, total=False):
    """What a rule gives: one of these maps, or a list of them. Each holds at most one kind of content."""

    key: Annotated[
        TemplateSource,
        "Which item this belongs to; by default `stream.key`. With none, content continues the latest "
        "item of its kind until another kind comes.",
    ]
    text: Annotated[TemplateSource, "A piece of text."]
    thinking: Annotated[TemplateSource, "A piece of thinking."]
    tool_call: Annotated[
        TemplateSource,
        "A piece of a call: any of `{id, name, arguments}`. Arguments are JSON text or an object. A "
        "missing id is generated.",
    ]
    inline_data: Annotated[
        TemplateSource, "`{data, mime_type}`, the data in base64. Chunks of audio join; each image is an item."
    ]
    inline_thinking: Annotated[TemplateSource, "`{data, mime_type}`: an image in the thinking."]
    embedding: Annotated[TemplateSource, "One whole vector."]
    piece: Annotated[
        TemplateSource,
        "A piece of the key's open text, thinking or call arguments, on a wire whose deltas do not say which they are.",
    ]
    fidelity: Annotated[
        TemplateSource,
        "What must go back with the item. With no content, it joins the key's open item, or makes an "
        "empty thinking item. A second signature begins a new item.",
    ]
    add_fidelity: Annotated[
        TemplateSource,
        "A piece of fidelity, such as `{signature: …}`. The pieces are joined, and given to the item at `close`.",
    ]
    open: Annotated[
        TemplateSource,
        "True: keep the item open until `close`, and hold later items back meanwhile. For wires whose "
        "items interleave, or whose fidelity comes late.",
    ]
    whole: Annotated[
        TemplateSource, "True: this is the item's whole content, and counts only if no other fragment gave any."
    ]
    close: Annotated[TemplateSource, "True: the item is done, after this fragment's content."]
    skip: Annotated[TemplateSource, "True: ignore every later fragment with this key."]
    usage: Annotated[
        TemplateSource,
        "A usage report, in the wire's own form. A later count replaces an earlier one, but null never does.",
    ]
    add_usage: Annotated[TemplateSource, "A usage report whose counts are added to those so far."]
    finish: Annotated[TemplateSource, "The wire's finish reason."]
    end: Annotated[TemplateSource, "True: the wire's proper end."]
    error: Annotated[TemplateSource, "An error object, such as `{code, message}`, which `errors` reads."]


class UsageSection(TypedDict, total=False):
    """The protocol's four counters. Root: `usage`, the wire's reports merged. No token may be counted twice."""

    cached_tokens: Annotated[TemplateSource, "Input read from the cache."]
    prompt_tokens: Annotated[TemplateSource, "All other input."]
    thoughts_tokens: Annotated[TemplateSource, "Thinking output."]
    response_tokens: Annotated[TemplateSource, "All other output."]


# `with` and `import` cannot be written as fields.
_With = TypedDict(
    "_With",
    {
        "with": Annotated[
            dict[str, TemplateSource] | None,
            "Further roots, computed in order for each event. One named `event` replaces it.",
        ],
    },
    total=False,
)


class StreamSection(_With, total=False):
    """How the response is read. Roots: `event` (its JSON) and `frame` (`frame.event` is an SSE event's name; on
    `eventstream`, the frame's headers)."""

    framing: Annotated[
        Literal["sse", "ndjson", "json", "eventstream"],
        "How the body is cut into JSON events: server-sent events, a line each, the whole body, or binary"
        " event-stream frames.",
    ]
    end_marker: Annotated[str | None, "The data, not JSON, of an event that is the proper end."]
    ends_with_body: Annotated[bool, "The wire has no proper end but a clean end of the body, after a finish reason."]
    hides_length: Annotated[
        bool, "The server may report a normal finish at the token limit, so exactly `max_tokens` of output is `length`."
    ]
    dispatch: Annotated[
        TemplateSource, "The name of the one rule that takes an event. Without it, every rule runs, in order."
    ]
    key: Annotated[TemplateSource, "The default `key` of fragments."]
    rules: Annotated[
        dict[str, Fragment | dict[str, Any] | list[Any] | str | None],
        "Templates that give fragments, by name. Null names an event that gives nothing.",
    ]
    error: Annotated[TemplateSource, "The error object, if this event is an error. Looked at after the rules."]
    usage: Annotated[UsageSection, "The counters."]
    finish: Annotated[
        dict[str, Literal["stop", "length", "tool_call", "unknown"] | None],
        "The protocol's finish reason for each of the wire's. Any other is `unknown`.",
    ]


class ErrorKinds(TypedDict, total=False):
    """Conditions, tried in this order, that give an error its class. Roots: `status`, `error`, and `text` (type, code
    and message together)."""

    rate_limit: Annotated[ConditionSource | None, "`RateLimitError`."]
    signature_refused: Annotated[ConditionSource | None, "`SignatureRefusedError`."]
    context_length: Annotated[ConditionSource | None, "`ContextLengthError`."]
    model_not_found: Annotated[ConditionSource | None, "`ModelNotFoundError`."]
    authentication: Annotated[ConditionSource | None, "`AuthenticationError`."]
    overloaded: Annotated[ConditionSource | None, "`OverloadedError`."]
    retryable: Annotated[ConditionSource | None, "No class of its own, but the same call may succeed later."]


class ErrorsSection(TypedDict, total=False):
    """How an error is read, in a refusal or inside a stream. Roots: `body`, `headers`, and `error`, which
    `object` gives. Inside a stream, `error` is what the rule or `stream.error` gave, and there is no `body`."""

    object: Annotated[TemplateSource, "The error object in the body."]
    message: Annotated[TemplateSource, "The provider's message; by default, the start of the body."]
    type: Annotated[TemplateSource, "`UpstreamError.error_type`."]
    code: Annotated[TemplateSource, "`ProviderStreamError.code`."]
    request_id: Annotated[TemplateSource, "The id to quote to the provider."]
    retry_after: Annotated[TemplateSource, "Seconds to wait, or an HTTP date."]
    kinds: Annotated[ErrorKinds, "Which class the error has."]


class ListingSection(TypedDict, total=False):
    """How models are listed: a GET with the headers and `sign_in` of `request`."""

    base_url: Annotated[TemplateSource, "Replaces `request.base_url`. Null means that this base URL has no listing."]
    path: Annotated[TemplateSource, "Appended to the base URL. Null means that there is no listing."]
    ids: Annotated[TemplateSource, "The ids on a page. Root: `body`."]
    next: Annotated[
        TemplateSource,
        "The query parameters of the next page, such as `{after: $body.cursor}`; null after the last. Root: `body`.",
    ]


class ImportSection(TypedDict, total=False):
    """How a request body is read back into the protocol. Whatever no template reads is reported as lost."""

    entries: Annotated[str, "The key of the body that holds the conversation."]
    entry: Annotated[
        TemplateSource,
        "For each entry, `{role, items, joins}` or `{system}`. An item is a done item, or `{lost: EXPRESSION}` for a "
        "part that the protocol cannot hold. With `joins`, the items continue an earlier message of that role. "
        "Roots: `entry`, `previous` (the entry before), `message` (the latest one so far).",
    ]
    config: Annotated[dict[str, TemplateSource], "A template for each config key. Root: `body`."]
    ignore: Annotated[
        list[str],
        "Keys that say nothing about the conversation, at any depth, so that losing them is no loss. `key=value` "
        "names one value alone, such as the wire's default.",
    ]
    snake_case: Annotated[bool, "A camelCase key may also be written in snake_case."]


class ModelsSection(TypedDict, total=False):
    """How this host departs from the model tables. The result is the root `facts`."""

    assume: Annotated[Facts | None, "Facts for a model of which the tables do not say them."]
    override: Annotated[Facts | None, "Facts that hold on this host, whatever the tables say."]
    levels: Annotated[
        list[Level] | None,
        "The only levels that this host takes. A model keeps those of its own that are listed, or else gets them all.",
    ]


class _Sections(TypedDict, total=False):
    """What a file and a variant both hold."""

    include: Annotated[
        list[str],
        "Files that are merged in, in order, before this layer's own sections: a name from `mappings/shared`, or a "
        "path such as `./retries.yaml`.",
    ]
    models: Annotated[ModelsSection, "How this host departs from the model tables."]
    endpoint: Annotated[EndpointSection, "Base URL and key."]
    request: Annotated[RequestSection, "URL, headers and body."]
    defaults: Annotated[dict[str, Any] | None, "Config values for a caller who gives none."]
    config: Annotated[
        dict[str, TemplateSource] | None,
        "For each config key that the caller sets, a fragment of the body: maps merge, and a list goes in front of the "
        "list that is there. A key that is null or not listed is unused. Roots: `value`, `config`, `model`.",
    ]
    prepare: Annotated[PrepareSection, "Mechanisms that run first."]
    items: Annotated[ItemsSection, "Items become parts."]
    runs: Annotated[
        dict[str, TemplateSource] | None,
        "Each run of neighbouring parts in one slot becomes an entry, by the template named after the slot. A part in "
        "a slot that is not listed is an entry itself. Roots: `parts`, `group`, `message`, `model`, `config`.",
    ]
    message: Annotated[
        TemplateSource,
        "The entry, or list of entries, for one message. Roots: each slot (`parts` is the default one), `entries` "
        "(what `runs` made), `message`, `previous` (the entry before), `last` (no later message has this role), "
        "`seen` (each slot over the conversation so far), `model`, `config`.",
    ]
    define: Annotated[dict[str, TemplateSource], "Named templates for `$use`. A later layer can replace one."]
    stream: Annotated[StreamSection, "Bytes become items."]
    errors: Annotated[ErrorsSection, "Errors become typed."]
    listing: Annotated[ListingSection, "Model listing."]


_Import = TypedDict("_Import", {"import": Annotated[ImportSection, "Requests become messages."]}, total=False)


class Variant(_Sections, _Import, total=False):
    """A layer for some models, or some endpoints. It applies if all of its `model`, `has` and `when` hold, and
    it takes every section of a mapping too."""

    model: Annotated[str | list[str], "Holds if any of these texts is in the model's id, ignoring case."]
    has: Annotated[
        dict[str, Any],
        "Holds if each of these facts of the model has the value given, or one of the values listed. A later layer "
        "that gives the variant a `model` or a `when` removes its `has`.",
    ]
    when: Annotated[ConditionSource, "Holds if this condition is true. Roots: `model`, `facts`, `base_url`, `api_key`."]
    overlay: Annotated[str, "A mapping whose own file is laid over this one, without the files that it extends."]
    operation: Annotated[
        str, "A mapping whose path, body, config, items and stream replace these; endpoint, headers and errors stay."
    ]


class MappingFile(_Sections, _Import, total=False):
    """A provider, or a wire format, as data. The file's name is its client type."""

    language: Annotated[Literal[1, 2], "The version of the language that this file is written in; 1 if left out."]
    extends: Annotated[str, "The mapping that this one changes: a client type, or a path such as `./wire.yaml`."]
    variants: Annotated[
        dict[str, Variant | None], "Layers by name. Once all files are merged, each that holds is applied, in order."
    ]
