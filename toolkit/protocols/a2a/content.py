"""Render a remote agent's messages and artifacts as text for the model.

These functions read the JSON that was received, not the SDK's protobuf messages, in which every
number of a data part is a double.
"""

import json
from collections.abc import Mapping
from typing import Any

type JsonObject = Mapping[str, Any]

# A file part's fields in protocol 1.0, then in 0.3.
FILE_FIELDS = ("filename", "mediaType", "url", "name", "mimeType", "uri")


def parse_body(body: bytes) -> Any:
    """Parse JSON, reading `1042.0` as an integer: that is how protobuf serializes one."""

    def parse_float(literal: str) -> float:
        number = float(literal)
        return int(number) if number.is_integer() and abs(number) <= 2**53 else number

    return json.loads(body, parse_float=parse_float)


def render_message(message: JsonObject) -> str:
    """Return the parts of `message`, one per line."""
    return "\n".join(map(_render_part, message.get("parts") or []))


def render_task(task: JsonObject, *, with_labels: bool) -> str:
    """Return the artifacts of `task`, then its status message.

    With `with_labels`, each artifact is preceded by its name and description.
    """
    sections = []
    for artifact in task.get("artifacts") or []:
        if with_labels:
            sections += [artifact.get("name"), artifact.get("description")]
        sections.append(_render_artifact(artifact))
    sections.append(render_message((task.get("status") or {}).get("message") or {}))
    return "\n".join(filter(None, sections))


def _render_artifact(artifact: JsonObject) -> str:
    """Concatenate adjacent text parts: a server stores each appended chunk as a separate part."""
    chunks: list[str] = []
    previous_is_text = False
    for part in artifact.get("parts") or []:
        is_text = part.get("text") is not None
        if chunks and not (is_text and previous_is_text):
            chunks.append("\n")
        chunks.append(_render_part(part))
        previous_is_text = is_text
    return "".join(chunks)


def _render_part(part: JsonObject) -> str:
    if part.get("text") is not None:
        return str(part["text"])
    if part.get("data") is not None:
        return json.dumps(part["data"], ensure_ascii=False, sort_keys=True)
    file = part.get("file") or part
    details = " ".join(file[field] for field in FILE_FIELDS if file.get(field))
    return f"(a file, not opened: {details or 'unnamed'})"
