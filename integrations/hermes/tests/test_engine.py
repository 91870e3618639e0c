"""The engine against a real sakur4d, which SAKUR4_BIN names."""

import copy
import json
import os
import re
import shutil
import subprocess

import pytest

import sakur4
from sakur4.chat import Chat
from sakur4.daemon import call
from sakur4.engine import Engine
from sakur4.settings import threshold

BIN = os.environ.get("SAKUR4_BIN", "sakur4d")


@pytest.fixture
def daemon(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SAKUR4_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    monkeypatch.setenv("SAKUR4_DB", str(tmp_path / "store.db"))
    monkeypatch.setenv("SAKUR4_API_KEY", "key")
    command = [BIN, "--backend", "embedded", "serve", "--transport", "127.0.0.1:0", "--no-dream"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        monkeypatch.setenv("SAKUR4_URL", re.search(r"http://\S+", process.stderr.readline())[0])
        yield process
        process.terminate()


def start(session="one"):
    engine = copy.deepcopy(Engine())
    engine.update_model("model", 16384)
    engine.on_session_start(session)
    return engine


def turns(numbers):
    for n in numbers:
        function = {"name": "read_file", "arguments": json.dumps({"path": f"file{n}.txt"})}
        yield {"role": "user", "content": f"Read file {n}."}
        yield {"role": "assistant", "content": None, "tool_calls": [{"id": f"call{n}", "function": function}]}
        yield {"role": "tool", "tool_call_id": f"call{n}", "content": f"The word is zebra{n}x.\n" + "a row\n" * 600}
        yield {"role": "assistant", "content": "Done."}


def ask(history, text, session="one"):
    """Adds a turn as Hermes does, and returns what the hook added."""
    history.append({"role": "user", "content": text})
    if added := sakur4.before_turn(session, list(history)):
        history[-1]["api_content"] = f"{text}\n\n{added}"
    history.append({"role": "assistant", "content": "Done."})
    sakur4.after_turn(session, list(history))
    return added or ""


def episodes():
    return call("sakur4.status")["episodes"]


def test_each_message_is_stored_once_through_cuts_restarts_and_new_ids(daemon):
    history, session = [{"role": "system", "content": "Be brief."}], "one"
    call("memory.pin", content="Never push.")
    for cut in range(1, 4):
        engine = start(session)
        before = [*history, *turns(range(cut * 20, cut * 20 + 20))]
        untouched = copy.deepcopy(before)
        history = engine.compress(before)
        engine.on_session_end(session, before)
        engine.on_session_start(session := f"after{cut}", boundary_reason="compression")
        sakur4.after_turn(session, history)

        assert before == untouched
        assert len(history) < 30
        assert history[0] == before[0]
        assert history[1]["content"].startswith("Read file 20.")
        assert history[-4:] == before[-4:]
        calls = [call["id"] for m in history for call in m.get("tool_calls", [])]
        assert calls == [m["tool_call_id"] for m in history if m["role"] == "tool"]
        assert json.dumps(history).count("Never push.") == 1
        assert episodes() == 80 * cut
    assert "zebra25x" in engine.handle_tool_call("sakur4_recall", {"query": "zebra25x"})
    assert "zebra25x" not in start("stranger").handle_tool_call("sakur4_recall", {"query": "word"})


def test_pins_arrive_once_and_are_withdrawn_once(daemon):
    history = []
    assert ask(history, "Hello.") == ""
    call("memory.pin", content="Never push.")
    assert ask(history, "Go on.") == "[TASK CONTRACT] Never push. (anc_1)"
    assert ask(history, "Go on.") == ""
    del history[2:]  # /undo
    assert "Never push." in ask(history, "Try again.")
    call("memory.unpin", anchor_id="anc_1")
    assert ask(history, "Go on.") == "[UNPINNED] anc_1 no longer applies."
    assert ask(history, "Go on.") == ""


def test_recall_brings_back_only_what_was_cut(daemon, monkeypatch):
    history = list(turns(range(20)))
    assert ask(history, "Which file had zebra3x?") == ""
    history = start().compress(history)
    monkeypatch.setenv("SAKUR4_RETRIEVE", "False")
    assert ask(history, "Which file had zebra4x?") == ""
    monkeypatch.delenv("SAKUR4_RETRIEVE")
    assert "The word is zebra5x." in ask(history, "Which file had zebra5x?")


def test_a_huge_result_is_clipped_and_images_stay(daemon):
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    history = list(turns(range(8)))[:-1]
    history[0]["content"] = [image, {"type": "text", "text": "Look \ud83d"}]
    history[-1]["content"] *= 400
    kept = start().compress(history)
    assert image in kept[0]["content"]
    assert len(json.dumps(kept)) < 4 * 16384


def test_a_chat_that_either_side_lost_is_sent_again(daemon, tmp_path):
    history = []
    ask(history, "Hello.")
    shutil.rmtree(tmp_path / "sakur4")
    ask(history, "Again.")
    assert episodes() == 4
    with Chat.open("one") as chat:
        chat.stored[-1]["episode"] = "ep_999"
    ask(history, "Once more.")
    assert episodes() == 6


def test_messages_pass_unchanged_while_the_daemon_is_down(daemon):
    daemon.terminate()
    daemon.wait()
    engine, history = start(), list(turns(range(20)))
    engine.update_from_response({"prompt_tokens": 13000})
    assert engine.should_compress()
    assert ask(history, "What was the word?") == ""
    assert engine.compress(copy.deepcopy(history)) == history
    assert "sakur4d serve" in engine.handle_tool_call("sakur4_recall", {"query": "word"})


@pytest.mark.parametrize(
    ("text", "share"),
    [("", 0.75), (" .5 ", 0.5), ("60", 0.6), ("60 %", 0.6), ("0", 0.75), ("nan", 0.75), ("200", 0.75)],
)
def test_threshold(monkeypatch, text, share):
    monkeypatch.setenv("SAKUR4_THRESHOLD_PERCENT", text)
    assert threshold() == share
