"""Counts, costs and times, as people read them. An unknown one is a dash."""

from datetime import UTC, datetime

from mmsp.viewer.markup import Html, tag

UNKNOWN = "\N{EN DASH}"


def short(count: float | None) -> str:
    """Such as 950, 12.4k and 3.1M."""
    if count is None:
        return UNKNOWN
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return f"{count:.0f}"


def counted(count: int, noun: str) -> str:
    """Such as `1 turn` and `1,200 turns`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def dollars(cost: float | None) -> str:
    """With four decimals below a dollar, since one call often costs less than a cent."""
    if cost is None:
        return UNKNOWN
    return "<$0.0001" if 0 < cost < 0.00005 else f"${cost:,.{2 if cost >= 1 else 4}f}"


def duration(seconds: float | None) -> str:
    """Such as `4.2 s`, `3 min 20 s` and `2 h 5 min`."""
    if seconds is None:
        return UNKNOWN
    if seconds < 60:
        return f"{seconds:.1f} s"
    if seconds < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{:,} h {} min".format(*divmod(round(seconds / 60), 60))


def moment(time: datetime | None, with_date: bool = True) -> Html | None:
    """In UTC. The page's script changes it to the reader's own time."""
    if time is None:
        return None
    name, form = ("time.dated", "%Y-%m-%d %H:%M UTC") if with_date else ("time", "%H:%M:%S UTC")
    return tag(name, time.astimezone(UTC).strftime(form), datetime=time.isoformat())


def pill(status: str) -> Html:
    """A status, in its colour."""
    return tag(f"span.pill.{status.replace(' ', '-')}", status)
