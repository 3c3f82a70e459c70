"""The keys of a mapping's `billing` section."""

from typing import Annotated, TypedDict

from mmsp.engine.language.source import TemplateSource


class BillingSection(TypedDict, total=False):
    """The `billing` section says what one response is billed for. It uses the names of the genai-prices price list.
    Roots: the call roots, `base_url`, `env`, `like`, `extra_body`, `usage`, `billed`, `counts` (the protocol's
    counters, and `cache_write_tokens`) and `served` (the result of `response.model`)."""

    charge: Annotated[
        TemplateSource, "The charge that the provider states, in US dollars. If it is a number, nothing else is read."
    ]
    models: Annotated[
        TemplateSource,
        "The ids to look for in the price list, in order. With none, there is no price. Its only roots are "
        "`model`, `facts`, `like`, `served` and `host`, which is the list's name for the provider.",
    ]
    units: Annotated[
        dict[str, TemplateSource] | None,
        "A count for each of the list's units, such as `input_audio_tokens` or `web_searches`. As in the list, a wider "
        "unit such as `input_tokens` includes the narrower ones.",
    ]
    passes: Annotated[
        TemplateSource,
        "A list of other runs of a model that are billed with the answer, such as a compaction. Each is a map of "
        "units, and may name its `model`.",
    ]
    tier: Annotated[
        TemplateSource,
        "The service tier of this response, as the list names it, such as `{service_tier: flex}`. Null means the "
        "standard tier.",
    ]
    markup: Annotated[TemplateSource, "A factor on the price of tokens, such as `1.1` for a regional endpoint."]
    as_of: Annotated[
        TemplateSource,
        "Use the list's prices of this date, such as `2026-11-30`. It is for a host that did not follow a later "
        "change of price.",
    ]
