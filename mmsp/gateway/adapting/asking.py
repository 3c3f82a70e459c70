"""Ask one model a client's question. What the model lacks is made up for, or left out if it is only tuning."""

from collections.abc import Callable, Iterator
from functools import partial

from mmsp.calling.answer import Answer
from mmsp.calling.start import Asker
from mmsp.engine.compiled.target import Target
from mmsp.engine.request.resuming import Resumed
from mmsp.engine.request.settings import Settings
from mmsp.engine.serving.question import Question
from mmsp.errors import InvalidMessageError, UnsupportedContentError, UnsupportedParameterError
from mmsp.gateway.adapting.broken_calls import BrokenCalls
from mmsp.gateway.adapting.conversation import in_usual_form, is_blind, with_notes_for_media
from mmsp.gateway.adapting.forcing import Forcing, forced_tools, schema_for
from mmsp.gateway.adapting.stopping import LONGEST_SEQUENCE, MOST_SEQUENCES, Stopping
from mmsp.protocol.inputs import Config

# Clients send these to every model. `drop_unsupported` covers the other settings that only tune an answer.
_TUNING = ("parallel_tool_calls", "thinking_level", "thinking_summary", "seed", "session_id")
_THINKING = ("thinking_level", "thinking_summary")

Way = tuple[Config, str, Callable[[Answer], Answer] | None]
"""Another config to try, what the log says of it, and what must then be done to the answer."""


def for_model(question: Question, target: Target, defaults: Config) -> Question:
    """The question in the usual form, without unseen images, and without an effort that would start the thinking."""
    if question.is_effort_alone and not Settings(defaults, target.facts, ()).thinks:
        question.left_out.append("the effort is left out: it would turn thinking on")
        question = question._replace(config=_without(question.config, "thinking_level"))
    if question.config.get("max_tokens", 0) < 0:  # local servers take it for no limit
        question = question._replace(config=_without(question.config, "max_tokens"))
    question = in_usual_form(question)
    return with_notes_for_media(question, target) if is_blind(target) else question


def raised_limit(config: Config, target: Target) -> int | None:
    """The least `max_tokens` that the model's host takes, if the config asks for fewer."""
    least: int = target.facts.get("min_output") or 0
    return least if config.get("max_tokens", least) < least else None


class Asking:
    """One question to one model. Each change that is made to it is added to `question.left_out`."""

    def __init__(self, asker: Asker, target: Target, question: Question) -> None:
        self._asker, self._target, self._question = asker, target, question

    def answer(self, config: Config) -> Answer:
        """`config` is the question's, over the row's defaults."""
        if (least := raised_limit(config, self._target)) is not None:
            self._question.left_out.append(f"the config's `max_tokens` is raised to {least}, the least that is taken")
            config = config | {"max_tokens": least}
        try:
            return self._fitted(config)
        except (UnsupportedContentError, InvalidMessageError):  # Fast path: most requests need no notes.
            self._question = with_notes_for_media(self._question, self._target)
        is_begun = any(message["role"] == "assistant" for message in self._question.messages[-1:])
        if is_begun and (yielding := self._default_thinking(config)):  # some models cannot go on while they think
            return self._fitted(_without(config, *yielding), (_left_out(yielding[0]),))
        return self._fitted(config)

    def _default_thinking(self, config: Config) -> list[str]:
        return [key for key in _THINKING if key in config and key not in self._question.config]

    def _fitted(self, config: Config, made: tuple[str, ...] = ()) -> Answer:
        """`made` has the changes that led to this config."""
        messages, encoding = self._question.messages, self._question.encoding
        try:
            answer = self._asker.ask(Resumed(messages, encoding) if encoding else messages, config)
        except UnsupportedParameterError as error:
            refusal = error
        else:
            self._question.left_out.extend(made)
            return answer if self._question.is_native else BrokenCalls(answer)
        for other, change, wrap in self._ways_round(refusal.parameter, config):
            try:
                if change not in made:
                    answer = self._fitted(other, (*made, change))
                    return wrap(answer) if wrap else answer
            except UnsupportedParameterError as error:
                refusal = refusal if refusal.parameter == "tool_choice" else error  # the client sent no such schema
        raise refusal

    def _ways_round(self, refused: str, config: Config) -> Iterator[Way]:
        if refused in _TUNING:
            yield _without(config, refused), _left_out(refused), None
        if refused == "stop" and _are_searchable(stop := config["stop"]):
            yield _without(config, "stop"), "`stop` is applied by the gateway", partial(Stopping, sequences=stop)
        tools = forced_tools(config) if refused == "tool_choice" else []
        may_be_forced = self._target.facts.get("forced_tools") is not False
        # What the client asks for may clash with a default, as a forced tool does with thinking.
        yielding = self._default_thinking(config)
        if yielding and (may_be_forced or not tools):
            yield _without(config, *yielding), _left_out(yielding[0]), None
        if tools:
            yield from _ways_to_force(config, tools, may_be_forced)


def _ways_to_force(config: Config, tools: list[Config], may_be_forced: bool) -> Iterator[Way]:
    if may_be_forced and config["tool_choice"] != "required":
        yield config | {"tools": tools, "tool_choice": "required"}, "only the forced tools are offered", None
    schema = {"output_schema": schema_for(tools)}
    change, wrap = "the forced tool is asked for through `output_schema`", partial(Forcing, tools=tools)
    yield config | schema | {"tool_choice": "none"}, change, wrap
    yield _without(config, "tools", "tool_choice", "parallel_tool_calls") | schema, change, wrap
    yield config | {"thinking_level": "none"}, "thinking is turned off, so that a tool can be forced", None


def _are_searchable(sequences: list[str]) -> bool:
    return 0 < len(sequences) <= MOST_SEQUENCES and all(0 < len(each) <= LONGEST_SEQUENCE for each in sequences)


def _left_out(key: str) -> str:
    return f"the config's `{key}` is left out: the model refuses it"


def _without(config: Config, *keys: str) -> Config:
    return {key: value for key, value in config.items() if key not in keys}
