"""Lesson 15's views of A2A messages, and the widget that sends tasks to the bakery agent."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import httpx
import ipywidgets as widgets

from toolkit.views.cards import show_json
from toolkit.views.coroutines import run_coroutine
from toolkit.views.drafts import Draft
from toolkit.views.panel import Panel, create_row, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table
from toolkit.worlds.bakery import CAFE_TOKEN, FLORIST_TOKEN, Bakery

type Json = dict[str, Any]
type Step = tuple[str, str]  # (one of ACTIONS, message text)

SEND_NEW, SEND_REPLY, SEND_AS_FLORIST, CANCEL = ACTIONS = (
    "Send as a new task",
    "Send with taskId",
    "The florist sends it",
    "Cancel the task",
)
MAX_STEPS = 8
_RANDOM_ID = re.compile(r"(?:(context|message|artifact)Id\W+)?([0-9a-f]{8}-[0-9a-f-]{27})")


def steady(data: Any) -> Any:
    """Return `data` with each id, timestamp and port replaced by a deterministic <label>."""
    ids_by_kind: dict[str, list[str]] = defaultdict(list)

    def label_id(id_match: re.Match[str]) -> str:
        kind, value = id_match[1] or "task", id_match[2]
        if value not in ids_by_kind[kind]:
            ids_by_kind[kind].append(value)
        return id_match[0].replace(value, f"<{kind} {ids_by_kind[kind].index(value) + 1}>")

    text = _RANDOM_ID.sub(label_id, json.dumps(data))
    text = re.sub(r'("timestamp": )"[^"]*"', r'\1"<time>"', text)
    return json.loads(re.sub(r"(//127\.0\.0\.1:)\d+", r"\1<port>", text))


def show_exchange(response: httpx.Response) -> Picture:
    """Render the JSON body of the request above that of `response`."""
    request_body, response_body = steady([json.loads(response.request.content), response.json()])
    return stack(
        show_json(request_body, caption="café → bakery"),
        show_json(response_body, caption="bakery → café"),
    )


def summary(reply: Json) -> Json:
    """Return a table row for a JSON-RPC `reply`: the task's id, state and text."""
    if "error" in reply:
        error = reply["error"]
        return {"task": "", "state": f"error {error['code']}", "text": error["message"]}
    task = reply["result"].get("task", reply["result"])
    containers = [*task.get("artifacts", []), task["status"].get("message", {})]
    text = " ".join(part["text"] for container in containers for part in container.get("parts", []))
    return {"task": task["id"], "state": task["status"]["state"], "text": text}


async def run_steps(steps: Sequence[Step]) -> tuple[list[Json], Bakery]:
    """Send `steps` to a new in-process bakery server. Return a row per reply, and the bakery."""
    bakery, rows, task_id = Bakery(), [], "none"
    url = "https://bakery.example"
    async with httpx.AsyncClient(transport=httpx.ASGITransport(bakery.create_app(url))) as http:
        for action, text in steps:
            message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
            if action != SEND_NEW:
                message["taskId"] = task_id
            body: Json = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage"}
            body["params"] = {"message": message}
            if action == CANCEL:
                body |= {"method": "CancelTask", "params": {"id": task_id}}
            token = FLORIST_TOKEN if action == SEND_AS_FLORIST else CAFE_TOKEN
            headers = {"A2A-Version": "1.0", "Authorization": f"Bearer {token}"}
            row = summary((await http.post(f"{url}/a2a", json=body, headers=headers)).json())
            task_id = row["task"] or task_id
            rows.append({"action": action, "sent": "" if action == CANCEL else text, **row})
    return rows, bakery


def render_steps(steps: Sequence[Step]) -> Picture:
    """Render each of `steps` with its reply, above the bakery's orders."""
    rows, bakery = run_coroutine(run_steps(steps))
    return stack(table(steady(rows)), table(bakery.orders, caption="The bakery's orders"))


def task_desk() -> Panel:
    """Return the widget, with the first message sent and the draft's steps replayed."""
    first_step = (SEND_NEW, "A cake, please.")
    steps, draft = [first_step], Draft("task_desk")
    message = widgets.Text("Lemon", description="Message", layout={"width": "auto"})
    buttons = [widgets.Button(description=action, layout={"width": "auto"}) for action in ACTIONS]
    reset_button = widgets.Button(description="Start again", layout={"width": "auto"})
    output = widgets.HTML()

    def update_output() -> Picture:
        for button in buttons:
            button.disabled = len(steps) >= MAX_STEPS
        return show_status(output, render_steps(steps))

    def handle_click(button: widgets.Button) -> None:
        step = (button.description, message.value[:500])
        steps[:] = [first_step] if button is reset_button else [*steps, step]
        draft.save_values({"steps": steps[1:]})
        update_output()

    for button in [*buttons, reset_button]:
        button.on_click(handle_click)
    preview = update_output()
    draft.bind_controls({"message": message})
    if restored_steps := draft.get_list("steps", list[Step]):
        steps += restored_steps
        update_output()
    return Panel([draft.error_output, message, create_row(*buttons, reset_button), output], preview)
