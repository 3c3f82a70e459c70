"""What the list keeps of one file, so that it need not read the file again."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, get_args

from mmsp.history.files import Document, conversations, whole_lines
from mmsp.viewer import search
from mmsp.viewer.anchors import Anchors
from mmsp.viewer.conversation import Conversation, Standing
from mmsp.viewer.totals import Charge, each_once

STATUSES: tuple[Standing, ...] = get_args(Standing)
_NOTE = 300  # characters


class Summary(NamedTuple):
    """One file, whatever number of conversations it holds."""

    name: str
    status: Standing
    time: datetime
    reason: str = ""
    """The first thing that is wrong with it."""
    opening: str = ""
    """The start of the first text."""
    models: tuple[str, ...] = ()
    charges: tuple[Charge, ...] = ()
    tool_errors: tuple[tuple[str, str], ...] = ()
    """The name of each tool that failed, and the id of its result on the page."""
    text: search.Index = search.Index()

    @classmethod
    def of(cls, name: str, documents: Iterable[Document], modified: datetime) -> "Summary":
        """`modified` is the time of a file that gives none itself."""
        whole, unfinished = whole_lines(documents)
        found = {Anchors(number): Conversation(each) for number, each in enumerate(conversations(whole), 1)}
        statuses: list[Standing] = [each.status for each in found.values()]
        reasons = (reason for each in found.values() for reason in _reasons(each))
        passages = [passage for anchors, each in found.items() for passage in search.passages(each, anchors)]
        charges = [charge for each in found.values() for charge in each.charges]
        return cls(
            name,
            status=min([*statuses, "unfinished" if unfinished else "ok"], key=STATUSES.index),
            time=max(filter(None, (each.time for each in found.values())), default=modified),
            reason=next(reasons, "")[:_NOTE],
            opening=next(filter(None, (each.opening for each in found.values())), "")[:_NOTE],
            models=tuple(dict.fromkeys(model for each in found.values() for model in each.models)),
            charges=tuple(each_once(charges) if len(found) > 1 else charges),
            tool_errors=tuple(
                (error.name, anchors.result(*error.place))
                for anchors, each in found.items()
                for error in each.tool_errors
            ),
            text=search.Index(passages),
        )


def _reasons(conversation: Conversation) -> Iterator[str]:
    if error := conversation.fatal_error:
        yield f"{error['type']}: {error['message']}"
    for problems in conversation.problems.values():
        yield from (f"line {problem.line or 1}: {problem.message}" for problem in problems)
