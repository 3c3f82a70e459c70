"""What answers to one name: its rows, each of which is one model at one provider."""

from functools import cached_property, partial
from itertools import groupby
from typing import Any, cast

from mmsp.calling.answer import Answer
from mmsp.calling.options import Options
from mmsp.calling.runner import Runner
from mmsp.calling.start import Asker
from mmsp.engine.compiled.outgoing import Outgoing
from mmsp.engine.compiled.target import Target
from mmsp.engine.request.settings import Settings
from mmsp.engine.serving.question import Question
from mmsp.errors import MMSPError
from mmsp.gateway.adapting.asking import Asking, for_model
from mmsp.gateway.falling_back import CautiousFallbacks
from mmsp.gateway.pools import Member, Watched, all_resting
from mmsp.gateway.provider_tools import fitted_tools
from mmsp.protocol.inputs import Config

# Clients retry by themselves, and can show their user that they do.
_OPTIONS: Options = {"max_retries": 0, "drop_unsupported": True}
_NOT_OPTIONS = ("model", "forward", "price")


class Row:
    """One model at one provider, with its default config."""

    def __init__(
        self, arguments: dict[str, Any], defaults: Config, member: Member | None = None, kind: str | None = None
    ) -> None:
        """`arguments` has `model` and that model's keyword arguments."""
        self._arguments, self.defaults, self.member = arguments, defaults, member
        self.id: str = arguments["model"]
        self.options = cast(
            Options, _OPTIONS | {key: each for key, each in arguments.items() if key not in _NOT_OPTIONS}
        )
        self._asker = Asker(self.id, self.options, kind=kind)
        self.runner = self._asker.runner(None)
        self.runner.price = arguments.get("price")
        self.target = _reachable(self.runner)
        self.forward: bool | None = arguments.get("forward")
        """None leaves it to the provider's mapping."""
        self.lanes: dict[Any, Any] = {}
        """What forwarding has worked out for this row, for each wire and path."""

    @cached_property
    def for_embedding(self) -> "Row":
        """The same, taken for an embedding model even if its id does not show that it is one."""
        defaults = {key: value for key, value in self.defaults.items() if key == "embedding_config"}
        return Row(self._arguments, defaults, self.member, "embedding")

    def ask(self, question: Question) -> Answer:
        """Encode a call. Each setting that is left out or changed on the way is added to `question.left_out`."""
        question = for_model(question, self.target, self.defaults)
        config = self.defaults | question.config
        if config.get("prompt_caching") == "enhance" and not self._has_long_cache:
            config["prompt_caching"] = "enable"  # to drop it would leave no cache marks at all
        if question.config.get("provider_tools") and not self.target.plan.preparation.passthrough:
            config["provider_tools"] = fitted_tools(self.target, config, question.needed_tool, question.left_out)
        if not self._has_strict_tools and any(tool.get("strict") for tool in config.get("tools", ())):
            question.left_out.append("a tool's `strict` has no effect here")
        return self.watched(Asking(self._asker, self.target, question).answer(config))

    def watched(self, answer: Answer) -> Answer:
        """This row's answer, whose failure rests the row if it is a member of a pool."""
        return Watched(answer, self.member) if self.member else answer

    def listed_facts(self) -> dict[str, Any]:
        """What a list of models says of it. Each host of an open model sets its own limits, so those are not known."""
        facts = self.target.facts
        limits = {name: None if facts.get("open_weights") else facts.get(name) for name in ("context", "max_output")}
        return {"kind": facts.get("kind")} | limits

    @cached_property
    def _has_long_cache(self) -> bool:
        trial = Outgoing(self.target, "Hello", {"prompt_caching": "enhance"}, drop_unsupported=True)
        return "prompt_caching" in trial.scope["config"]

    @cached_property
    def _has_strict_tools(self) -> bool:
        closed = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}  # it needs no mend
        tools = ({"name": "tool", "description": "", "parameters": closed, "strict": each} for each in (True, False))
        try:
            strict, lax = (Outgoing(self.target, "Hello", {"tools": [tool]}, drop_unsupported=True) for tool in tools)
            return strict.bodies != lax.bodies
        except MMSPError:  # it takes no tools with these settings
            return True


class Model:
    """What answers to one name: a row, or one for each member of its pool, and then its fall-backs."""

    def __init__(self, *rows: Row, name: str = "*") -> None:
        """`name` is the `server_model_id`."""
        self.rows, self.name = rows, name
        self.members = [row.member for row in rows if row.member]

    def for_conversation(self, fingerprint: bytes) -> "Model":
        """The same, with each pool in this conversation's own order, and without the members that rest."""
        rows: list[Row] = []
        for _, pool in groupby(self.rows, lambda row: row.member and row.member.pool):
            awake = [row for row in pool if not (row.member and row.member.is_resting)]
            rows += sorted(awake, key=lambda row: row.member.rank(fingerprint) if row.member else b"")
        if not rows:
            raise all_resting(self.members)
        return Model(*rows, name=self.name)

    @cached_property
    def for_embedding(self) -> "Model":
        """The same, with each row taken for an embedding model."""
        return Model(*(row.for_embedding for row in self.rows), name=self.name)

    def ask(self, question: Question) -> Answer:
        """The first row's answer. A fall-back is asked when its turn comes, just as if it were the first."""
        first, *others = self.rows
        answer = first.ask(question)
        return CautiousFallbacks(answer, [partial(other.ask, question) for other in others]) if others else answer


def _reachable(runner: Runner) -> Target:
    """The target. A missing key or a wrong base URL shows now, and not when a client is waiting."""
    target = runner.target
    roots = Settings({}, target.facts, ()).roots() | {"api_key": target.api_key, "project": "PROJECT"}
    target.locate(target.plan.request, target.scope() | roots)
    return target
