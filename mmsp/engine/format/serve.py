"""The keys of a mapping's `serve` section."""

from typing import Annotated, Literal, TypedDict

from mmsp.engine.language.source import TemplateSource

Paths = Annotated[
    list[str], "The route's paths. In a path, `{model}` stands for the model's name, which is otherwise `body.model`."
]


class ServedAnswer(TypedDict, total=False):
    """The route that answers a conversation. It takes a POST."""

    paths: Paths
    read_as: Annotated[
        TemplateSource,
        "Gives the name of another shipped wire, if the request is in that wire's format. The request is then "
        "imported by that wire, and is never forwarded. Root: `body`, in which each list of more than 1,024 bytes is "
        "empty.",
    ]
    effort_alone: Annotated[
        TemplateSource,
        "Whether the request sets an effort without asking for thinking. Its thinking level is then left out if it "
        "would turn the model's thinking on. Root: `body`.",
    ]
    needed_tool: Annotated[
        TemplateSource,
        "The name of the provider's tool that the request forces, such as `web_search`. If the model cannot run it, "
        "the request is refused, even when it has other tools. Root: `body`.",
    ]
    max_tokens: Annotated[
        TemplateSource,
        "The request's limit on output tokens, or null if the provider might not obey it. The gateway reserves only "
        "that much output from a key's [budget](ledger.md#budgets). Root: `body`.",
    ]
    joins_texts: Annotated[
        bool,
        "Set this if clients show all the texts of an answer as one. The gateway then puts a blank line between two "
        "texts that have a step between them, unless a line break is there already.",
    ]
    embeds: Annotated[bool, "If true, the model is taken for an embedding model, whatever its name."]
    streamed: Annotated[TemplateSource, "Whether the client wants a stream. If not, it gets the result of `body`."]
    body: Annotated[
        TemplateSource,
        "The answer for a client that wants no stream. Further roots: `parts`, `usage`, `finish` and `stop_sequence`. "
        "The last is the stop sequence that ended the answer, if the provider's rules `keep` it under that name.",
    ]


class ServedCounting(TypedDict, total=False):
    """The route that counts a request's input tokens. It takes a POST."""

    paths: Paths
    request: Annotated[TemplateSource, "Finds the request to count, if that is not the whole body. Root: `body`."]
    body: Annotated[TemplateSource, "The answer. Root: `tokens`."]


class ServedListing(TypedDict, total=False):
    """The route that lists the models. It takes a GET."""

    paths: Annotated[
        list[str],
        "The route's paths. A path with `{model}` asks for one model, and is answered with that model's `entry`.",
    ]
    when: Annotated[
        TemplateSource,
        "Whether a request belongs to this wire, if several wires have its path. A wire with no `when` gets the "
        "requests that no other wire claims. Roots: `path`, `query` and `headers`.",
    ]
    entry: Annotated[
        TemplateSource,
        "Describes one model. Roots: its name in `model`, and its facts `kind`, `context` and `max_output`. "
        "The last two are null if they are not known.",
    ]
    body: Annotated[
        TemplateSource, "The list. Roots: `models`, a list of names, and `entries`, with the `entry` of each."
    ]


class ServedItem(TypedDict, total=False):
    """How one kind of item is written. Further roots: `item`, `index`, `call_index` and `envelope`."""

    part: Annotated[TemplateSource, "What the finished item adds to the root `parts`."]
    open: Annotated[TemplateSource, "The events that begin the item."]
    delta: Annotated[TemplateSource, "The events for one more piece of text, thinking or arguments, which is `$piece`."]
    close: Annotated[TemplateSource, "The events that end the item. Further root: `part`."]


class ServedItems(TypedDict, total=False):
    """The kinds of item that the wire can hold."""

    text: Annotated[
        ServedItem,
        "Text. Each of `item.citations` has a `start`, an `end` and the `words` between them. Each also has "
        "`in_answer` and `in_bytes`, which give its `start` and `end` within all the answer's texts together, in code "
        "points and in bytes of UTF-8.",
    ]
    step: Annotated[
        ServedItem,
        "A finished step. If `part` gives null, the step is written as thinking. The step itself travels in an "
        "envelope.",
    ]
    thinking: Annotated[ServedItem, "Thinking that has text."]
    refusal: Annotated[
        ServedItem,
        "Text that the provider's rules have marked as a refusal, by `keep: {refusal: …}`. A wire without this key "
        "writes it as ordinary text, and `finish` is then `unknown`.",
    ]
    tool_call: Annotated[
        ServedItem,
        "A tool call. If its arguments are not a JSON object, `item.arguments` is `{INVALID_JSON: text}`. "
        "`item.broken.text` then has what the model wrote, and `item.broken.is_cut` says whether that was cut off.",
    ]
    inline_data: Annotated[ServedItem, "An image or audio, with `item.data` in base64."]
    inline_thinking: Annotated[ServedItem, "An image in the thinking."]
    embedding: Annotated[ServedItem, "A vector."]
    envelope: Annotated[ServedItem, "An [envelope](#envelopes) that no other item can carry."]


class ServedStream(TypedDict, total=False):
    """How a stream is written, in the wire's `stream.framing`. Each template gives an event, or a list of them."""

    event_name: Annotated[TemplateSource, "The name of a server-sent event. Root: `event`."]
    numbered: Annotated[str, "A key that is added to each event, with the event's number, from 0."]
    start: Annotated[TemplateSource, "The first events."]
    event: Annotated[
        TemplateSource,
        "What is written for each of the protocol's own events. Only a wire that passes these on has this key, in "
        "place of `items`. Further root: `event`.",
    ]
    stop: Annotated[TemplateSource, "The last events of a whole answer, with the roots of `answer.body`."]
    keep_alive: Annotated[TemplateSource, "What is written during silence. The default is a comment, or a blank line."]
    error: Annotated[TemplateSource, "The last events of an answer that failed. Further root: `error`."]
    unframed_error: Annotated[bool, "If true, an error is written as bare JSON, with no frame around it."]


class ServedEnvelopes(TypedDict, total=False):
    """`envelopes` says which items of the wire can carry an envelope."""

    carrier: Annotated[Literal["thinking", "tool_call"], "The kind of item that can hold an envelope."]
    keeps: Annotated[
        list[str],
        "The fields of `fidelity` that this wire's clients send back anyway, so that they need no envelope. Write "
        "`name` for any value, or `name=value` for one.",
    ]


class ServedForwarding(TypedDict, total=False):
    """How a request passes, untranslated, to a provider that speaks this wire. Its templates have the roots `path`,
    `query`, `headers`, `body` and `model`, which here is the provider's id for the model. For speed, `body` lacks each
    top-level list of more than 1,024 bytes, such as the conversation."""

    headers: Annotated[dict[str, TemplateSource], "The client's headers that the provider gets. It gets no others."]
    query: Annotated[dict[str, TemplateSource], "The query that the provider gets, in place of `request.query`."]
    fields: Annotated[TemplateSource, "Fields that are merged into the body, such as the model's id."]
    fitted: Annotated[
        TemplateSource,
        "Gives a map of the request's settings that not every model takes, such as its temperature. If the client "
        "named the model by an alias, and translating would change one of these, the request is translated. Its only "
        "root is `body`.",
    ]
    unsealed: Annotated[
        TemplateSource, "Gives the conversation's entries with their envelopes taken out. Its only root is `body`."
    ]
    other_models: Annotated[
        TemplateSource,
        "Whether the request could make the provider run a second model. Such a request is translated if the client's "
        "key has `models` or a `budget`. Its only root is `body`, with all its lists.",
    ]
    stored: Annotated[
        TemplateSource,
        "Gives the name of a field, such as `previous_response_id`, if the request uses it to refer to something that "
        "the provider has stored. A gateway with several keys then refuses the request and quotes that name, unless "
        "the model's row says `forward: true`. Its only root is `body`, with all its lists.",
    ]
    background: Annotated[
        TemplateSource,
        "Whether the provider keeps working after the connection has ended. If it reports no usage, the key is "
        "charged for the longest answer that the request allows. Its only root is `body`.",
    ]
    signer: Annotated[
        str,
        "The `format` for a signature that a client sends outside any envelope. Such a signature came in a forwarded "
        "answer, so the wire's own vendor made it.",
    ]
    mended: Annotated[
        list[str], "Regular expressions. If one matches the provider's error, the request is translated and sent again."
    ]
    stored_elsewhere: Annotated[
        list[str],
        "Regular expressions. If one matches the provider's error, the request names something that another account "
        "has stored, so the next member of the model's pool is asked.",
    ]
    answer_headers: Annotated[list[str], "Regular expressions for the names of the headers that the client gets."]
    watched: Annotated[
        list[str],
        "Regular expressions that find the events with usage, a finish reason or an error. Each is matched just after "
        "a `\"` in the event's JSON. Between the first content and the finish reason, the gateway passes all other "
        "events on without parsing them.",
    ]
    unasked: Annotated[
        TemplateSource,
        "Whether the provider sent this event only because of what `fields` added. The client does not get such an "
        "event. It is asked only about events that one of the wire's stream rules takes. "
        "Roots: `body`, `event`.",
    ]
    keep_alive: Annotated[TemplateSource, "What is written during silence. The default is a comment. It has no roots."]


class ServedErrors(TypedDict, total=False):
    """The response to a request that fails before any of its answer has been sent. Root: `error`."""

    status: Annotated[TemplateSource, "The HTTP status. The default is `error.status`."]
    headers: Annotated[dict[str, TemplateSource], "A template for each header."]
    body: Annotated[TemplateSource, "The body."]


ServeSection = TypedDict(
    "ServeSection",
    {
        "key": Annotated[
            TemplateSource, "The key that the client sent, or a list of candidates. Roots: `path`, `query`, `headers`."
        ],
        "refuse": Annotated[TemplateSource, "Gives a reason if the request cannot be served as it was meant."],
        "tuning": Annotated[
            list[str],
            "The places in a request that a translation [may drop](#what-may-be-dropped). A request that would lose "
            "anything else is refused.",
        ],
        "meaning": Annotated[
            list[str],
            "Top-level fields that `import` does not read, but that change what a request means. A request that has "
            "one is refused, unless `tuning` allows its value.",
        ],
        "with": Annotated[dict[str, TemplateSource], "Further roots, computed in order, once for each answer."],
        "answer": Annotated[ServedAnswer, "The route that answers."],
        "counting": Annotated[ServedCounting | None, "The route that counts tokens."],
        "listing": Annotated[ServedListing | None, "The route that lists the models."],
        "items": Annotated[ServedItems, "How each kind of item is written."],
        "stream": Annotated[ServedStream, "How a stream is written."],
        "envelopes": Annotated[
            ServedEnvelopes | None,
            "How signatures reach the client and come back. Without it, templates get them only in `item.fidelity`.",
        ],
        "forwarding": Annotated[ServedForwarding | None, "How a request is forwarded. Without it, none is."],
        "errors": Annotated[ServedErrors, "How an error response is written."],
    },
    total=False,
)
ServeSection.__doc__ = "The `serve` section says how a gateway answers a client that speaks this wire."
