"""Hold a request's settings against its model, by translating them with a conversation of one word."""

from contextlib import suppress
from typing import Any

from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.engine.compiled.plan import Plan
from mmsp.engine.compiled.target import Target
from mmsp.engine.serving.forwarding import Forwarding
from mmsp.errors import MMSPError
from mmsp.gateway.adapting.asking import raised_limit
from mmsp.gateway.adapting.conversation import is_blind
from mmsp.gateway.body import Body
from mmsp.protocol import jsontext
from mmsp.protocol.inputs import Config

_REMEMBERED = 256
_SOME_TOOL = {"name": "tool", "description": "", "parameters": {"type": "object", "properties": {}}}
_IN_CONVERSATION = {"system_prompt", "prompt_caching"}  # a client may set these in its messages


class Fitting:
    """The settings of one wire's requests to one model."""

    def __init__(self, wire: Plan, forwarding: Forwarding, target: Target, defaults: Config) -> None:
        assert wire.importer
        self._importer, self._forwarding, self._target, self._defaults = wire.importer, forwarding, target, defaults
        self._one_word = {self._importer.key: self._encoded({}).get(self._importer.key)}
        self._is_blind = target.facts.get("kind") == "chat" and is_blind(target)
        self._verdicts: dict[int, dict[str, Any] | None] = {}

    def additions(self, body: Body, is_alias: bool) -> dict[str, Any] | None:
        """The fields that the row's defaults add. None if the request must be translated to suit the model."""
        if not (is_alias or self._defaults):
            return {}
        if is_alias and self._is_blind:  # only translating can put a note in an image's place
            return None
        if not _IN_CONVERSATION.isdisjoint(self._defaults):
            return self._judged(body, is_alias, reads_all=True)
        # Fast path: a client sends the same settings with every turn.
        settings = [(name, bytes(raw)) for name, raw in body.fields.items() if name != self._importer.key]
        with suppress(KeyError):
            return self._verdicts[key := hash((is_alias, *settings))]
        if len(self._verdicts) >= _REMEMBERED:
            self._verdicts.clear()
        verdict = self._verdicts[key] = self._judged(body, is_alias, reads_all=False)
        return verdict

    def _judged(self, body: Body, is_alias: bool, reads_all: bool) -> dict[str, Any] | None:
        given = {name: body.read(name) for name in body.fields if reads_all or name != self._importer.key}
        config = self._config_of(given if reads_all else given | self._one_word)
        if not is_alias and self._defaults.keys() <= config.keys():
            return {}
        if is_alias and raised_limit(config, self._target) is not None:  # encoding takes it, but the host does not
            return None
        if "tool_choice" in config and not config.get("tools"):  # its tools are all of the provider's own kinds
            config["tools"] = [_SOME_TOOL]
            config["tool_choice"] = "required" if isinstance(config["tool_choice"], list) else config["tool_choice"]
        # Only the row may add cache marks, and only to a request that has none: a provider takes just a few.
        unmarked = {"prompt_caching": "disable"}
        chosen = config | unmarked if "prompt_caching" in config else config
        try:
            bare = self._encoded(unmarked | chosen)
            full = self._encoded(unmarked | self._defaults | chosen) if self._defaults else bare
            asked, without, with_defaults = (self._forwarding.fitted({"body": b}) or {} for b in (given, bare, full))
        except MMSPError:
            return None
        wanted = asked if is_alias else without
        if any(with_defaults.get(name) != wanted.get(name) for name in asked):
            return None
        changes_conversation = full.get(self._importer.key) != bare.get(self._importer.key)
        return None if changes_conversation else _added(bare, full, given)

    def _config_of(self, request: dict[str, Any]) -> Config:
        """A request may hold what only its own provider understands, and its other settings still count."""
        for each in (request, request | self._one_word, request | self._one_word | {"tools": None}):
            with suppress(MMSPError):
                return self._importer.read({name: value for name, value in each.items() if value is not None}).config
        return {}

    def _encoded(self, config: Config) -> Any:
        return jsontext.loads(Outgoing(self._target, "Hello", config, drop_unsupported=True).bodies[0])


def _added(bare: dict[str, Any], full: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """What `full` has and `bare` has not, at any depth. A single value that the client has given stays."""
    added: dict[str, Any] = {}
    for name, value in full.items():
        own = given.get(name)
        if value == bare.get(name):
            continue
        if isinstance(value, dict) and isinstance(own, dict):
            added[name] = _added(bare.get(name) or {}, value, own)
        elif isinstance(value, list) and isinstance(own, list):
            added[name] = own + [each for each in value if each not in own and each not in bare.get(name, ())]
        elif own is None:
            added[name] = value
    return added
