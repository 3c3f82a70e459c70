"""Fit a call's settings to its model: pick the nearest thinking level, and refuse what the model's row forbids."""

from typing import Any, get_args

from mmsp.engine.language.templates import RefusedError
from mmsp.engine.loading.facts import Level
from mmsp.engine.loading.models import Known
from mmsp.protocol.inputs import Config

_SCALE: tuple[str, ...] = get_args(Level)
# A caller cannot ask for `minimal`, so it is a half step.
_HEIGHTS = dict(zip(_SCALE, (0, 0.5, 1, 2, 3, 4, 5), strict=True))


def thinking_roots(facts: Known, config: Config) -> dict[str, Any]:
    """The roots `level` and `thinks`."""
    if facts.get("thinking") in ("never", "always"):
        return {"level": None, "thinks": facts["thinking"] == "always"}
    if asked := config.get("thinking_level"):
        level = nearest_level(asked, facts)
        return {"level": level, "thinks": level != "none"}
    cannot_stop = "none" not in (facts.get("levels") or ["none"])
    is_summarised = facts.get("thinking") == "adaptive" and config.get("thinking_summary")  # which turns it on
    return {"level": None, "thinks": bool(facts.get("thinks_by_default") or cannot_stop or is_summarised)}


def nearest_level(asked: str, facts: Known) -> str:
    """Of two that are equally near, the one nearer to `high`, or else the higher. Only `none` becomes `none`."""
    levels: list[str] = facts.get("levels") or [asked]
    if asked in levels:
        return asked
    if (named := (facts.get("level_for") or {}).get(asked)) in levels:
        return str(named)

    def distance(level: str) -> tuple[float, ...]:
        height = _HEIGHTS[level]
        return level == "none", abs(height - _HEIGHTS[asked]), abs(height - _HEIGHTS["high"]), -height

    return min(levels, key=distance)


def is_sent(key: str, value: Any, facts: Known, thinks: bool) -> bool:
    """False for a setting that means nothing to the model. Raises `RefusedError` for one that it would refuse."""
    match key:
        case "thinking_level":
            return facts.get("thinking") not in ("never", "always")
        case "thinking_summary":
            return facts.get("thinking") != "never"
        case "temperature":
            return _samples(value, facts.get("sampling"), thinks)
        case "tool_choice" if value not in ("auto", "none"):
            _require(facts.get("forced_tools"), thinks, "it cannot be forced to call")
        case "fast_mode":
            _require(facts.get("fast_mode"), thinks, "it has no fast mode")
    return True


def _samples(value: float, taken: Any, thinks: bool) -> bool:
    if taken == "fixed" or (taken == "without_thinking" and thinks):
        if value == 1:
            return False
        if taken == "fixed":
            raise RefusedError("only 1 is taken")
    _require(taken, thinks, "it takes no sampling settings")
    return True


def _require(taken: Any, thinks: bool, reason: str) -> None:
    if taken is False:
        raise RefusedError(reason)
    if taken == "without_thinking" and thinks:
        raise RefusedError(f"{reason} while it thinks; set thinking_level to `none`")
