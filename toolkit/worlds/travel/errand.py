"""The client side of one request to a hybrid agent: send it, approve or decline, report."""

import json
from typing import Any

from toolkit import ToolCall
from toolkit.worlds.travel.hybrids import Hybrid
from toolkit.worlds.travel.line import KIM, Line


class Errand:
    """A client session with `hybrid`. Inside `with errand.line:`, requests share one server."""

    def __init__(self, hybrid: Hybrid) -> None:
        self.hybrid, self.line = hybrid, Line(hybrid.agent)
        self.chat: list[tuple[str, str]] = []
        self._reply: dict[str, Any] = {"waiting": []}
        self._last_submission: tuple[str, object] | None = None

    @property
    def question(self) -> str | None:
        """The pending approval prompt, or None. The client computes its price, not the model."""
        waiting = self._reply["waiting"]
        return self.hybrid.format_prompt(**waiting[0]["arguments"]) if waiting else None

    def ask(self) -> None:
        """Start a run with the hybrid's request."""
        self.chat.append(("you", self.hybrid.request))
        self._post_json("/runs", {"text": self.hybrid.request})

    def decide(self, approved: bool) -> None:
        """Approve or decline the pending call. Do nothing if no call is pending."""
        if not self._reply["waiting"]:
            return
        [item] = self._reply["waiting"]
        answer = self._execute_on_client(item, approved) if item["kind"] == "client" else approved
        self.chat.append(("you", "(approved)" if approved else "(declined)"))
        self._last_submission = (
            f"/runs/{self._reply['run']}/results",
            {"results": {item["id"]: answer}},
        )
        self._post_json(*self._last_submission)

    def repeat(self) -> None:
        """Resend the last result, as a client does after a lost response."""
        if self._last_submission:
            self._post_json(*self._last_submission)

    def _execute_on_client(self, item: dict[str, Any], approved: bool) -> Any:
        client = self.hybrid.client
        response = client.dispatch(ToolCall(item["name"], item["arguments"]), KIM, key=item["id"])
        if response.ticket:
            response = (client.approve if approved else client.decline)(response.ticket)
        return json.loads(response.text)

    def _post_json(self, path: str, body: object) -> None:
        response = self.line.post(path, body)
        reply = response.json()
        if "error" in reply:
            self.chat.append(("service", f"{response.status_code}: {reply['error']}"))
        else:
            self._reply = reply
            self.chat.append(("agent", reply["text"]))
