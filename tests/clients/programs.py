"""Agent programs, each set up as `docs/gateway.md` says, in an empty home and with an empty environment."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

from tests.gateway.support import KEY
from tests.support.pages import ROOT

MODULES = Path(os.environ.get("MMSP_CLIENTS", ROOT / ".peers/clients")).absolute() / "node_modules"
FILES = dict(re.findall(r"^```\w+ file=(\.\S+)\n(.*?)^```", (ROOT / "docs/gateway.md").read_text("utf-8"), re.M | re.S))
PROMPT = "Read note.txt."


class Home:
    """A home folder that holds the documented files. What is added to them keeps a program from calling its maker."""

    def __init__(self, folder, url):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `make clients`"
        self.folder, self.url, self.work = folder, url, folder / "work"
        self.work.mkdir()

    def codex(self, model="coder"):
        quiet = ["check_for_update_on_startup", "analytics.enabled", "feedback.enabled", "features.plugins"]
        settings = [f"{name}=false" for name in quiet] + [f'model="{model}"']
        settings += [f"model_providers.mmsp.{name}_max_retries=0" for name in ("stream", "request")]
        self._write(".codex/config.toml")
        options = [word for each in settings for word in ("-c", each)]
        return self._run(".bin/codex", "exec", *options, "--skip-git-repo-check", "-s", "workspace-write", PROMPT)

    def gemini(self):
        general = {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1}
        privacy = {"usageStatisticsEnabled": False}
        self._write(".gemini/settings.json", general=general, privacy=privacy, telemetry={"enabled": False})
        variables = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_CLI_NO_RELAUNCH": "true"}
        return self._run(".bin/gemini", "-m", "coder", "--skip-trust", "-p", PROMPT, **variables)

    def opencode(self, package="@ai-sdk/anthropic", path="/v1"):
        changes = {"@ai-sdk/anthropic": package, "/v1": path}
        self._write(".config/opencode/opencode.json", changes, share="disabled", enabled_providers=["mmsp"])
        parts = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
        variables = {f"OPENCODE_DISABLE_{part}": "1" for part in parts} | {"npm_config_offline": "true"}
        return self._run("opencode-linux-x64/bin/opencode", "run", "--pure", "-m", "mmsp/coder", PROMPT, **variables)

    def pi(self, api="anthropic-messages", path=""):
        self._write(".pi/agent/models.json", {"anthropic-messages": api, self.url: self.url + path})
        (self.folder / ".pi/agent/settings.json").write_text('{"retry": {"enabled": false}}')
        options = ("--provider", "mmsp", "--model", "coder", "--thinking", "medium", "--no-session")
        return self._run(".bin/pi", *options, "-p", PROMPT, PI_OFFLINE="1", PI_TELEMETRY="0", PI_SKIP_VERSION_CHECK="1")

    def _write(self, name, changes=None, **added):
        text = FILES[name].replace("http://127.0.0.1:25752", self.url)
        for old, new in (changes or {}).items():
            text = text.replace(old, new)
        (file := self.folder / name).parent.mkdir(parents=True)
        file.write_text(json.dumps(json.loads(text) | added) if added else text)

    def _run(self, program, *arguments, **variables):
        path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"
        variables |= {"HOME": str(self.folder), "PATH": path, "GATEWAY_KEY": KEY}
        return subprocess.run(
            [MODULES / program, *arguments],
            cwd=self.work,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
