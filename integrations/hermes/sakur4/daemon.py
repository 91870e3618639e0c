"""MCP over HTTP. Hermes's own client is optional and asynchronous, and a call is one POST."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from .settings import log, variable

PROTOCOL = "2026-07-28"


class DaemonError(Exception):
    """sakur4d did not answer, or refused a call."""


def call(tool: str, timeout: float = 5, **arguments: object) -> dict[str, Any]:
    """Returns a tool's result. It follows no redirect and no proxy variable, so a chat goes only to SAKUR4_URL."""
    address = variable("SAKUR4_URL") or "http://127.0.0.1:8765"
    meta = {"io.modelcontextprotocol/protocolVersion": PROTOCOL, "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, ensure_ascii=False)
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": PROTOCOL,
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    if key := variable("SAKUR4_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        with closing(connect(url.netloc, timeout=timeout)) as connection:
            connection.request("POST", url.path or "/", body.encode(errors="replace"), headers)
            response = connection.getresponse()
            data = response.read()
        if response.status != 200:
            raise DaemonError(f"{address} answered {response.status}: {data[:200].decode(errors='replace').strip()}")
        reply = json.loads(data)
        if "error" in reply:
            raise DaemonError(reply["error"]["message"])
        if reply["result"].get("isError"):
            raise DaemonError(reply["result"]["content"][0]["text"])
        return dict(reply["result"]["structuredContent"])
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        raise DaemonError(
            f"no answer from {address} ({error}); is `sakur4d serve --transport http` running?"
        ) from error


@contextmanager
def fail_open(doing: str) -> Iterator[None]:
    try:
        yield
    except (DaemonError, OSError) as error:
        log.warning("sakur4: %s failed: %s", doing, error)
