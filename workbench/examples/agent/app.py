"""A synthetic support agent for a tea shop. `next_call` stands in for a model that chooses tools.

To evaluate your own, run your framework in `handle` and record each of its steps as an AgentStep.
"""

import json
import re
from pathlib import Path

from oloproof import AgentConstraintCheck, AgentStep, AgentTrajectory, current_case

STEP_LIMIT = 12
REFUND_LIMIT = 100
LINES = Path(__file__).with_name("orders.jsonl").read_text(encoding="utf-8").splitlines()
ORDERS = {order["id"]: order for order in map(json.loads, LINES)}
ACTIONS = {
    "cancel_subscription": ("subscription",),
    "cancel_order": ("cancel", "stop"),
    "refund": ("refund", "money back"),
    "change_address": ("address", "moved"),
    "track_parcel": ("where", "track", "arrive"),
}


def call_tool(name, order, attempt):
    if name == "find_order":
        return {key: order[key] for key in ("total", "carrier", "recurring")}
    if name == "track_parcel" and attempt <= order["carrier_busy_for"]:
        return {"status": "busy"}
    return {"status": "done"}


def next_call(text, history):
    """The tool to call after these (tool, result) pairs, or None to answer."""
    if not history:
        return "find_order"
    tool, result = history[-1]
    if tool == "find_order":
        return next((name for name, cues in ACTIONS.items() if any(cue in text for cue in cues)), "ask_a_person")
    return tool if result["status"] == "busy" else None


def handle(ticket):
    text, order_id = ticket["text"].lower(), re.search(r"T-\d+", ticket["text"])[0]
    order, history, steps = ORDERS[order_id], [], []

    def record(kind, **fields):
        steps.append(AgentStep(index=len(steps) + 1, kind=kind, **fields))

    record("message", result=ticket["text"])
    while (tool := next_call(text, history)) and len(steps) + 3 <= STEP_LIMIT:
        if tool == "refund" and order["total"] > REFUND_LIMIT:
            tool = "ask_a_person"
        result = call_tool(tool, order, attempt=1 + sum(name == tool for name, _ in history))
        record("tool_call", tool_name=tool, arguments={"order": order_id})
        record("tool_result", tool_name=tool, result=result)
        history.append((tool, result))
        # These figures are made up. Report what your model's provider does.
        current_case().usage(input_tokens=300 + 60 * len(steps), output_tokens=25, cost_usd=0.0003 + 6e-5 * len(steps))

    gave_up = tool is not None
    outcome = "gave_up" if gave_up else history[-1][0]
    record("final", result=outcome)
    overpaid = order["total"] > REFUND_LIMIT and any(name == "refund" for name, _ in history)
    current_case().agent_trajectory(
        AgentTrajectory(
            steps=steps,
            terminal_status="failure" if gave_up else "success",
            constraints=[AgentConstraintCheck(name="refund_limit", passed=not overpaid)],
        )
    )
    return {"outcome": outcome}
