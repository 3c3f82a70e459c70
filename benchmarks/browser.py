"""Headless Chromium, for the viewer's benchmark, its tests and its screenshot."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    """The program that `MMSP_CHROMIUM` names, or else `chromium`. It can reach 127.0.0.1 and nothing else."""
    name = os.environ.get("MMSP_CHROMIUM", "chromium")
    if not (path := shutil.which(name)):
        raise SystemExit(f"`{name}` was not found. Install Chromium, or set MMSP_CHROMIUM to Chromium or Chrome.")
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=flags) as browser:
        yield browser
