"""Convert messages from before protocol 0.5.0. The reference package has the function in this module."""

from mmsp.protocol.forms import normalize_legacy_messages

__all__ = ["normalize_legacy_messages"]
