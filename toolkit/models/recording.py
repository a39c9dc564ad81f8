"""Record a model's replies to a file, and replay them without the model."""

import copy
import datetime as dt
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from toolkit import Message, Model, ModelError, Reply, ToolSpec
from toolkit.core import truncate_text
from toolkit.models.errors import REJECTED_STATUSES


class Exchange(BaseModel):
    """One recorded request and its reply."""

    heard: str  # the text of the last message in the request
    reply: Reply


class Recording(BaseModel):
    """The file format: metadata, and the exchanges keyed by `compute_request_hash`."""

    format: Literal[1] = 1
    model: str
    date: dt.date
    settings: dict[str, Any]
    remake: str = ""  # the command that records it again
    exchanges: dict[str, Exchange] = {}


def compute_request_hash(messages: Sequence[Message], specs: Sequence[ToolSpec]) -> str:
    """Return the key of a request in a recording. Stored files depend on this exact encoding.

    The text of the dispatcher's rejections is excluded, so that rewording it changes no key.
    """
    history = [
        [m.role, "" if m.status in REJECTED_STATUSES else m.text, m.status, m.call_id]
        + [{"name": call.name, "arguments": call.arguments, "id": call.id} for call in m.calls]
        for m in messages
    ]
    tools = [
        {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
        for spec in specs
    ]
    text = json.dumps([tools, history], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


class Recorder:
    """Wraps `model` and records its replies. `name`, `settings` and `remake` are metadata."""

    def __init__(
        self, model: Model, *, name: str, settings: Mapping[str, Any], remake: str = ""
    ) -> None:
        self._model = model
        today = dt.date.today()
        self.recording = Recording(model=name, date=today, settings=dict(settings), remake=remake)

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return and record the model's reply. A repeated request returns the first reply."""
        key, exchanges = compute_request_hash(messages, specs), self.recording.exchanges
        if key not in exchanges:
            reply = await self._model.reply(messages, specs)
            exchanges.setdefault(key, Exchange(heard=messages[-1].text, reply=reply))
        return copy.deepcopy(exchanges[key].reply)

    def save(self, path: str | Path) -> None:
        """Write the recording to `path` as UTF-8 JSON."""
        text = self.recording.model_dump_json(indent=1)
        Path(path).write_text(text + "\n", encoding="utf-8", newline="\n")


class RecordedModel:
    """Replays the recording at `path`. Raises ModelError if the file is not a valid recording."""

    def __init__(self, path: str | Path) -> None:
        try:
            self.recording = Recording.model_validate(json.loads(Path(path).read_bytes()))
        except (UnicodeDecodeError, json.JSONDecodeError) as error:
            raise ModelError(f"{path} is not a recording: invalid JSON ({error}).") from None
        except ValidationError as error:
            detail = error.errors()[0]
            if detail["loc"] == ("format",):
                raise ModelError(f"{path} is in a newer format. Upgrade toolcourse.") from None
            location = "".join(f"{step}: " for step in detail["loc"])
            raise ModelError(f"{path} is not a recording: {location}{detail['msg']}.") from None

    def __repr__(self) -> str:
        return f"RecordedModel({self.recording.model}, recorded on {self.recording.date})"

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return the reply recorded for exactly this request, or raise ModelError."""
        if exchange := self.recording.exchanges.get(compute_request_hash(messages, specs)):
            return copy.deepcopy(exchange.reply)
        last_text = truncate_text(messages[-1].text, 80) if messages else ""
        command = f" with `{self.recording.remake}`" if self.recording.remake else ""
        raise ModelError(
            f"The recording of {self.recording.model} has no reply to the request that ends "
            f"{last_text!r}. Messages, tool definitions and results must match it exactly. "
            f"Otherwise, choose a live model with TOOLCOURSE_MODEL, or record again{command}."
        )
