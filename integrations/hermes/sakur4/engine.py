import json
from typing import Any

from agent.context_engine import ContextEngine

from .chat import Chat
from .daemon import DaemonError, call, fail_open
from .messages import Message
from .settings import log, threshold

RECALL = {
    "name": "sakur4_recall",
    "description": "Search all that was said or read in this chat, also after it left the context. "
    "If a hit is stale, trust its current value.",
    "parameters": {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Words or a question."},
            "k": {"type": "integer", "description": "How many hits.", "default": 5},
        },
        "required": ["query"],
    },
}


class Engine(ContextEngine):
    """Holds only plain values, since Hermes makes a deep copy for each agent."""

    def __init__(self) -> None:
        self.threshold_percent = threshold()
        self.hermes_session = ""
        self.model = self.provider = ""
        self.reports_cache = False
        # Hermes reads these two to tell the user why a compaction did not happen.
        self._last_compress_aborted = False
        self._last_summary_error: str | None = None

    @property
    def name(self) -> str:
        return "sakur4"

    def on_session_start(self, session_id: str, **kwargs: Any) -> None:
        if kwargs.get("boundary_reason") == "compression" and session_id != self.hermes_session:
            with fail_open("following the chat to its new id"):
                Chat.load(self.hermes_session).save(session_id)
        self.hermes_session = session_id

    def bind_session_state(self, session_db: object = None, session_id: str = "") -> None:
        """This is all that Hermes calls on /new, /resume and /branch."""
        self.hermes_session = session_id

    def on_session_end(self, session_id: str, messages: list[Message]) -> None:
        with fail_open("storing an interrupted turn"), Chat.open(session_id) as chat:
            # Hermes calls this after a compaction too, with the history from before it.
            if chat.matching(messages) == len(chat.stored) < len(messages):
                chat.record(messages)

    def update_model(
        self,
        model: str,
        context_length: int,
        base_url: str = "",
        api_key: str = "",
        provider: str = "",
        api_mode: str = "",
    ) -> None:
        super().update_model(model, context_length, base_url, api_key, provider, api_mode)
        self.model, self.provider, self.reports_cache = model, provider, False

    def update_from_response(self, usage: dict[str, Any]) -> None:
        if not usage.get("prompt_tokens"):
            return
        self.last_prompt_tokens = usage["prompt_tokens"]
        self.last_completion_tokens = usage.get("completion_tokens", 0)
        self.last_total_tokens = usage.get("total_tokens", 0)
        # Hermes gives 0 for a count that is absent, so 0 means a miss only once there has been a hit.
        self.reports_cache = self.reports_cache or bool(usage.get("cache_read_tokens"))
        with fail_open("reporting usage"):
            call(
                "context.record_usage",
                session_id=Chat.load(self.hermes_session).session,
                prompt_tokens=self.last_prompt_tokens,
                completion_tokens=self.last_completion_tokens,
                cache_read_tokens=usage.get("cache_read_tokens") if self.reports_cache else None,
                model=self.model,
                provider=self.provider,
            )

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        return 0 < self.threshold_tokens <= (prompt_tokens or self.last_prompt_tokens)

    def compress(
        self,
        messages: list[Message],
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
        memory_context: str = "",
    ) -> list[Message]:
        self._last_compress_aborted, self._last_summary_error = False, None
        try:
            with Chat.open(self.hermes_session) as chat:
                kept = chat.cut(messages, self.context_length)
        except (DaemonError, OSError) as error:
            log.warning("sakur4: compacting failed: %s", error)
            self._last_compress_aborted, self._last_summary_error = True, str(error)
            return messages
        self.compression_count += kept is not messages
        return kept

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return [RECALL]

    def handle_tool_call(self, name: str, args: dict[str, Any], **kwargs: Any) -> str:
        if name != RECALL["name"]:
            return super().handle_tool_call(name, args, **kwargs)
        try:
            session = Chat.load(self.hermes_session).session
            found = call("memory.recall", query=args.get("query"), k=args.get("k") or 5, session_id=session)
        except (DaemonError, OSError) as error:
            return json.dumps({"error": str(error)})
        return json.dumps({"results": found["rendered"]}, ensure_ascii=False)
