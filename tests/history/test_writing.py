"""No write loses data, or changes what kind of thing a path is."""

import json
import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mmsp import history, testing
from mmsp.history import storage, writing
from tests.support.builders import user
from tests.support.cli import mmsp_command

OLD_LINE = json.dumps({"role": "user", "content_items": [{"type": "text", "text": "Hi"}]}) + "\n"


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text(OLD_LINE)
    return path


def append(path):
    with path.open("a") as file:
        file.write(OLD_LINE)


def test_a_pipe_stays_a_pipe(tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    link.symlink_to(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        history.save(link, [user("Hi")])
        assert json.load(reader) == [user("Hi")]
    assert "needs a file" in mmsp_command("migrate", "--in-place", pipe).err
    assert pipe.is_fifo() and link.is_symlink()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_owner_and_the_mode_stay(log, mode):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(log, *owner)
    log.chmod(mode)
    assert mmsp_command("migrate", "--in-place", log).status == 0
    history.save(log, [user("New")])
    assert (log.stat().st_uid, log.stat().st_gid, stat.S_IMODE(log.stat().st_mode)) == (*owner, mode)


def test_a_file_whose_owner_cannot_be_kept_is_overwritten(log, monkeypatch):
    monkeypatch.setattr(writing, "_inherit", lambda *_: False)
    assert "owner" in mmsp_command("migrate", "--in-place", log).err and log.read_text() == OLD_LINE
    node = log.stat().st_ino
    history.save(log, [user("")])
    assert (log.stat().st_ino, history.load(log), list(log.parent.iterdir())) == (node, [user("")], [log])


def test_writers_of_one_history_lose_no_turn(tmp_path):
    path, texts = tmp_path / "chat.json", list("abcdefghijklmnop")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: storage.extend(path, [], [user(text)]), texts))
    assert sorted(message["content_items"][0]["text"] for message in history.load(path)) == texts


def test_a_log_that_grew_is_not_rewritten(log):
    with pytest.raises(OSError, match="another program is writing"), writing.rewriting(log, log.stat()):
        append(log)
    assert (log.read_text(), list(log.parent.iterdir())) == (OLD_LINE * 2, [log])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_log_that_is_open_is_not_migrated(log):
    with log.open("a") as writer:
        status, _, err = mmsp_command("migrate", "--in-place", log)
        writer.write(OLD_LINE)
    assert status != 0 and "another program is writing" in err and log.read_text() == OLD_LINE * 2


def test_a_line_that_comes_during_the_rename_is_kept(log, monkeypatch):
    rename = type(log).replace
    monkeypatch.setattr(type(log), "replace", lambda new, old: (append(old), rename(new, old)))
    status, _, err = mmsp_command("migrate", "--in-place", log)
    assert status != 0 and "kept at the end, unconverted" in err
    assert list(map(json.loads, log.read_text().splitlines())) == [user("Hi"), json.loads(OLD_LINE)]


def test_a_recording_does_not_replace_a_history(server, tmp_path):
    history.save(tmp_path / "chat.json", [user("Hi")])
    with pytest.raises(FileExistsError, match="not a recording"):
        testing.record(tmp_path / "chat", "llamacpp:m", "Hi", base_url=server.url)
    assert history.load(tmp_path / "chat.json") == [user("Hi")] and not server.requests
