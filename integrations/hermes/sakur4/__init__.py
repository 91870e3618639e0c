"""The Hermes context engine. If sakur4d cannot be reached, messages pass unchanged."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from .chat import Chat
from .daemon import fail_open
from .engine import Engine
from .messages import Message
from .settings import recall_budget

if TYPE_CHECKING:
    from hermes_cli.plugins import PluginContext


def register(ctx: PluginContext) -> None:
    ctx.register_context_engine(Engine())
    ctx.register_hook("pre_llm_call", before_turn)
    ctx.register_hook("post_llm_call", after_turn)


def before_turn(session_id: str, conversation_history: list[Message], **_: object) -> str | None:
    """Hermes adds the result to the user's message and replays it there, so each prompt extends the last."""
    if not is_review():
        with fail_open("adding pins and memories"), Chat.open(session_id) as chat:
            return chat.additions(conversation_history, recall_budget()) or None
    return None


def after_turn(session_id: str, conversation_history: list[Message], **_: object) -> None:
    if not is_review():
        with fail_open("storing a turn"), Chat.open(session_id) as chat:
            chat.record(conversation_history)


def is_review() -> bool:
    """Hermes reviews a chat in the background under the chat's own id, with a prompt that the user never typed."""
    return threading.current_thread().name == "bg-review"
