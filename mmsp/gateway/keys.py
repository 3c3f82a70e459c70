"""The keys of the gateway's clients: what each is called, and what it may do."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from mmsp.engine.language.source import plain
from mmsp.gateway.config import Budget, NamedKey, mistake


class Key(NamedTuple):
    """Whom a request is from. It does not hold the key itself. None means that there is no limit."""

    name: str
    models: tuple[str, ...] | None = None
    budget: Budget | None = None
    rpm: int | None = None
    has_peers: bool = False
    """Whether the gateway has other keys too."""


LOCAL = Key("")
"""Any program on this machine, when the config has no keys."""


class Keys:
    """The config's `api_keys`. They are looked up by their hashes, so the time that it takes gives none away."""

    def __init__(self, entries: Iterable[str | NamedKey]) -> None:
        entries, names = list(entries), set[str]()
        self._by_hash: dict[bytes, Key | None] = {hash_of(each): None for each in entries if isinstance(each, str)}
        for entry in (each for each in entries if not isinstance(each, str)):
            name, digest = entry["name"], _hash_in(entry)
            if name in names:
                raise mistake(name, "another key has this name already")
            if digest in self._by_hash:
                raise mistake(name, "another entry has the same key")
            names.add(name)
            models = tuple(plain(entry["models"])) if "models" in entry else None
            budget = plain(entry.get("budget"))
            self._by_hash[digest] = Key(str(name), models, budget, entry.get("rpm"), len(entries) > 1)

    def __len__(self) -> int:
        return len(self._by_hash)

    def find(self, sent: str) -> Key | None:
        """The key that a client has sent, if it is one of these."""
        if (digest := hash_of(sent)) not in self._by_hash:
            return None
        return self._by_hash[digest] or Key(_name_for(digest), has_peers=len(self._by_hash) > 1)


def hash_of(key: str) -> bytes:
    """What `sha256` in the config stands for."""
    return hashlib.sha256(key.strip().encode(errors="replace")).digest()


def _hash_in(entry: NamedKey) -> bytes:
    name = entry["name"]
    if not name.strip():
        raise mistake(name, "a key's name cannot be blank")
    if ("key" in entry) == ("sha256" in entry):
        raise mistake(name, "give this entry either `key` or `sha256`; `mmsp keys new NAME` prints a whole entry")
    if "key" in entry:
        digest = hash_of(entry["key"])
    elif re.fullmatch(r"[0-9a-fA-F]{64}", entry["sha256"].strip()):
        digest = bytes.fromhex(entry["sha256"])
    else:
        raise mistake(entry["sha256"], "`sha256` must be a hash of 64 hexadecimal digits; a key itself goes in `key`")
    if digest == hash_of(""):  # as when the variable that was hashed was not set
        raise mistake(name, "a key cannot be blank")
    return digest


@cache
def _name_for(digest: bytes) -> str:
    """The hash is slow, so that to test guesses against a log is slower than to try them on the gateway itself."""
    return "key-" + hashlib.scrypt(digest, salt=b"mmsp gateway key", n=2**14, r=8, p=1, dklen=4).hex()
