"""A Hermes chat, and its copy in the store."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Self, TypedDict
from urllib.parse import quote

from hermes_constants import get_hermes_home

from .daemon import call
from .messages import Message, fingerprint, recorded, sent_text, text_of, with_text
from .settings import variable

BATCH = 1 << 20
"""Characters of text in one call, which may take 16 MiB."""

SLOW = 60
"""Seconds for a cut, which has the model's tokenizer count the chat."""

locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class Stored(TypedDict):
    """A message that Hermes holds and the store has."""

    fingerprint: str
    episode: str
    parent: str
    added: str  # what the last cut put at its end
    clipped: bool


class Addition(TypedDict):
    text: str
    refs: list[str]


@dataclass
class Chat:
    """A compaction rewrites Hermes's history, so a file remembers which episodes the rest are."""

    id: str
    stored: list[Stored] = field(default_factory=list)
    added: list[Addition] = field(default_factory=list)

    @staticmethod
    def path(hermes_session: str) -> Path:
        return Path(get_hermes_home(), "sakur4", quote(hermes_session, safe="") + ".json")

    @classmethod
    def load(cls, hermes_session: str) -> Self:
        try:
            return cls(**json.loads(cls.path(hermes_session).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return cls(hermes_session)

    def save(self, hermes_session: str) -> None:
        path = self.path(hermes_session)
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump(asdict(self), file)
        Path(file.name).replace(path)

    @classmethod
    @contextmanager
    def open(cls, hermes_session: str) -> Iterator[Self]:
        """Saves nothing after a failure. What was stored by then is sent again, and the store knows it."""
        with locks[hermes_session]:
            chat = cls.load(hermes_session)
            yield chat
            if chat.stored:
                chat.save(hermes_session)

    @property
    def session(self) -> str:
        # A gateway serves many people, so chats share nothing unless the variable says so.
        return variable("SAKUR4_SESSION") or f"hermes-{self.id}"

    def call(self, tool: str, after: str, **arguments: Any) -> dict[str, Any]:
        return call(tool, session_id=self.session, chat_id=self.id, after=after, **arguments)

    def matching(self, history: list[Message]) -> int:
        """Returns how many messages, from the first on, are the stored ones."""
        pairs = list(zip(spoken(history), self.stored, strict=False))
        return next((i for i, (m, stored) in enumerate(pairs) if fingerprint(m) != stored["fingerprint"]), len(pairs))

    def record(self, history: list[Message]) -> list[Message]:
        """Stores what is new, and returns the messages that self.stored now lists. An undo or an edit is a branch."""
        messages, same = spoken(history), self.matching(history)
        after = self.stored[same]["parent"] if same < len(self.stored) else self.head
        del self.stored[same:]
        for batch in batches(messages[same:]):
            reply = self.call("host.record", after, messages=[recorded(message) for message in batch])
            if reply["lost"]:
                self.stored.clear()
                return self.record(history)
            for message, episode in zip(batch, reply["episode_ids"], strict=True):
                self.stored.append(
                    Stored(fingerprint=fingerprint(message), episode=episode, parent=after, added="", clipped=False)
                )
                after = episode
        return messages

    @property
    def head(self) -> str:
        return self.stored[-1]["episode"] if self.stored else ""

    def lacking(self, messages: list[Message], after: str, **arguments: Any) -> str:
        """Returns the pins and memories that messages lack. An earlier one counts only while its text is in them."""
        prompt = "\n".join(map(sent_text, messages))
        self.added = [addition for addition in self.added if addition["text"] in prompt]
        shown = [stored["episode"] for stored in self.stored if not stored["clipped"]]
        shown += [ref for addition in self.added for ref in addition["refs"]]
        digest = "".join(stored["added"] for stored in self.stored)
        reply = self.call("host.additions", after, shown=shown, digest=digest, **arguments)
        text: str = reply["text"].strip()
        if text:
            self.added.append(Addition(text=text, refs=reply["refs"]))
        return text

    def additions(self, history: list[Message], budget: int) -> str:
        """Returns what to add to the user's message, which ends the history."""
        if not (messages := self.record(history)):
            return ""
        return self.lacking(messages, self.stored[-1]["parent"], ask=text_of(messages[-1]), recall_budget=budget)

    def cut(self, history: list[Message], window: int) -> list[Message]:
        """Returns the history that the daemon's plan leaves."""
        if not (messages := self.record(history)):
            return history
        plan = self.call("host.cut", self.head, context_window=window, timeout=SLOW)
        edits = {edit["episode_id"]: edit for edit in plan["kept"]}
        pairs = [pair for pair in zip(messages, self.stored, strict=True) if pair[1]["episode"] in edits]
        kept, self.stored = [], [stored for _, stored in pairs]
        for message, stored in pairs:
            edit = edits[stored["episode"]]
            text = edit.get("replace") or text_of(message).removesuffix(stored["added"])
            stored["added"], stored["clipped"] = edit.get("append", "").rstrip(), "replace" in edit
            kept.append(with_text(message, text + stored["added"]))
        if pins := self.lacking(kept, self.head):
            # They follow the digest, where the prompt changes anyway.
            i = max((i for i, stored in enumerate(self.stored) if stored["added"]), default=0)
            self.stored[i]["added"] += f"\n\n{pins}"
            kept[i] = with_text(kept[i], f"{text_of(kept[i])}\n\n{pins}")
        for message, stored in zip(kept, self.stored, strict=True):
            stored["fingerprint"] = fingerprint(message)
        if list(map(text_of, kept)) == list(map(text_of, messages)):
            return history
        return [with_text(message, text_of(message)) for message in history if message["role"] == "system"] + kept


def spoken(history: list[Message]) -> list[Message]:
    return [message for message in history if message["role"] != "system"]


def batches(messages: list[Message]) -> Iterator[list[Message]]:
    """Yields at least one, since an empty call still tells the store where the chat ends."""
    batch: list[Message] = []
    size = 0
    for message in messages:
        size += (length := len(str(recorded(message))))
        if batch and size > BATCH:
            yield batch
            batch, size = [], length
        batch.append(message)
    yield batch
