"""The variables. One that cannot be read is logged, and keeps its default."""

import logging
import os
import re

log = logging.getLogger("sakur4")


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def threshold() -> float:
    """Returns the share of the window at which to cut, given as 0.75, 75 or 75%."""
    text = variable("SAKUR4_THRESHOLD_PERCENT") or "0.75"
    if found := re.fullmatch(r"(\d*\.?\d+)\s*(%?)", text):
        share = float(found[1])
        if found[2] or share > 1:
            share /= 100
        if 0 < share <= 1:
            return share
    log.warning("SAKUR4_THRESHOLD_PERCENT must be a share of the window, such as 0.75, not %r", text)
    return 0.75


def recall_budget() -> int:
    if variable("SAKUR4_RETRIEVE").lower() in {"false", "0", "no", "off"}:
        return 0
    text = variable("SAKUR4_RECALL_BUDGET") or "1200"
    if re.fullmatch(r"\d{1,6}", text):
        return int(text)
    log.warning("SAKUR4_RECALL_BUDGET must be a number of tokens below a million, not %r", text)
    return 1200
