"""Hermes's messages, which are in OpenAI's form."""

import hashlib
import json
from typing import Any

Message = dict[str, Any]


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if is_text(part))
    return str(content)


def is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text"


def sent_text(message: Message) -> str:
    """Returns what the model reads, which has what hooks added."""
    return str(message.get("api_content") or text_of(message))


def with_text(message: Message, text: str) -> Message:
    """Returns a copy that says text, and keeps its images. Hermes stores only the messages without its mark."""
    copy = {key: value for key, value in message.items() if key != "_db_persisted"}
    if text != text_of(message):
        copy.pop("api_content", None)
        parts = message.get("content")
        media = [part for part in parts if not is_text(part)] if isinstance(parts, list) else []
        copy["content"] = [*media, {"type": "text", "text": text}] if media else text
    return copy


def recorded(message: Message) -> Message:
    """Returns a message as host.record takes it."""
    return {
        "role": message["role"] if message["role"] in {"user", "assistant"} else "tool",
        "content": text_of(message),
        "tool_name": message.get("tool_name") or message.get("name") or "",
        "tool_call_id": message.get("tool_call_id") or "",
        "tool_calls": [
            {"id": call.get("id") or "", "name": call["function"]["name"], "arguments": arguments_of(call)}
            for call in message.get("tool_calls") or []
        ],
    }


def arguments_of(call: Message) -> str:
    arguments = call["function"].get("arguments") or ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def fingerprint(message: Message) -> str:
    """Knows calls and results by their ids, since Hermes edits their text. It trims the rest when it resumes."""
    ids = message.get("tool_call_id") or [call.get("id") for call in message.get("tool_calls") or []]
    return hashlib.sha256(json.dumps([message["role"], ids or text_of(message).strip()]).encode()).hexdigest()[:32]
