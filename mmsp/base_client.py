"""`LLMClient`: the base class of `AutoLLMClient`, under the name that the reference package gives it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Sequence

from mmsp.abort_signal import AbortSignal
from mmsp.protocol.forms import normalize_legacy_messages
from mmsp.types import UniConfig, UniEvent, UniMessage


class LLMClient(ABC):
    """A client that keeps a conversation. Use it in type hints and with `isinstance`."""

    def __init__(self) -> None:
        self._history: list[UniMessage] = []

    @abstractmethod
    def streaming_response(
        self, messages: Sequence[UniMessage], config: UniConfig | None = None, signal: AbortSignal | None = None
    ) -> AsyncIterator[UniEvent]:
        """Stream the answer to `messages`. The history is neither read nor changed."""

    @abstractmethod
    def streaming_response_stateful(
        self, message: UniMessage, config: UniConfig | None = None, signal: AbortSignal | None = None
    ) -> AsyncIterator[UniEvent]:
        """Stream the answer to the history and `message`, and add both to the history."""

    @abstractmethod
    async def list_models(self) -> list[str]:
        """The ids of the models that the endpoint serves."""

    def get_history(self) -> list[UniMessage]:
        """A copy of the conversation that the stateful calls have kept."""
        return copy.deepcopy(self._history)

    def set_history(self, history: Sequence[UniMessage]) -> None:
        """Replace the kept conversation with a copy of this one. Legacy items become current ones."""
        self._history = copy.deepcopy(normalize_legacy_messages(history))

    def clear_history(self) -> None:
        """Forget the kept conversation."""
        self._history = []

    @staticmethod
    def concat_uni_events_to_uni_message(events: Iterable[UniEvent]) -> UniMessage:
        """The message that the events stand for. Without a stop event, its usage, finish reason and time are None."""
        message: UniMessage = {
            "role": "assistant",
            "content_items": [],
            "usage_metadata": None,
            "finish_reason": None,
            "created_at": None,
        }
        for event in events:
            message["content_items"] += [item for item in event["content_items"] if item["type"].endswith(".done")]  # type: ignore[misc]
            if event["event_type"] == "stop":
                message["usage_metadata"], message["finish_reason"] = event["usage_metadata"], event["finish_reason"]
                message["created_at"] = event.get("created_at")
        return message
