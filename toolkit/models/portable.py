"""Map tool names, call IDs and histories to forms that every provider accepts."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from toolkit import Message
from toolkit.core import PORTABLE_NAME_PATTERN
from toolkit.models.wire.serialization import get_provider_data

# Anthropic restricts the characters of a call ID, and OpenAI's Chat Completions its length.
PORTABLE_ID_PATTERN = re.compile(r"[A-Za-z0-9_-]{1,40}")


class Names:
    """A one-to-one mapping between the tool names `names` and portable names."""

    def __init__(self, names: Iterable[str]) -> None:
        unique = sorted(set(names))
        self._originals = {name: name for name in unique if PORTABLE_NAME_PATTERN.fullmatch(name)}
        self._aliases = dict(self._originals)
        for name in unique:
            if name not in self._aliases:
                self._aliases[name] = alias = self._create_alias(name)
                self._originals[alias] = name

    def out(self, name: str) -> str:
        """Return the portable name for `name`, which need not be one of the mapped names."""
        if name in self._aliases:
            return self._aliases[name]
        return name if PORTABLE_NAME_PATTERN.fullmatch(name) else self._create_alias(name)

    def back(self, sent: str) -> str:
        """Return the original name for `sent`. An unknown name is returned unchanged."""
        return self._originals.get(sent, sent)

    def _create_alias(self, name: str) -> str:
        # The digest distinguishes `a.b` from `a/b`, independently of the other names.
        prefix = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)[:57]
        digest = hashlib.sha256(name.encode(errors="backslashreplace"))
        while (alias := f"{prefix}_{digest.hexdigest()[:6]}") in self._originals:
            digest.update(b"again")
        return alias


def convert_history(
    messages: Sequence[Message], names: Names, api: str, model: str
) -> list[Message]:
    """Return a copy of `messages` that is valid for `model` in the format `api`.

    Provider data and non-portable call IDs are kept only in turns that this model generated.
    Blank text, which Anthropic and Gemini reject, is omitted or replaced.
    """
    history = []
    call_ids: dict[str, str] = {}
    for message in messages:
        is_blank = not message.text.strip()
        if message.role == "tool":
            call_id = call_ids.get(message.call_id, message.call_id)
            history.append(replace(message, name=names.out(message.name), call_id=call_id))
        elif message.role == "user":
            history.append(replace(message, text="(empty message)") if is_blank else message)
        elif message.calls or not is_blank:
            is_native = get_provider_data(message, api) and message.raw.get("model") == model
            call_ids = {} if is_native else {c.id: _convert_call_id(c.id) for c in message.calls}
            calls = tuple(
                replace(call, name=names.out(call.name), id=call_ids.get(call.id, call.id))
                for call in message.calls
            )
            history.append(replace(message, calls=calls, raw=message.raw if is_native else None))
    return history


def _convert_call_id(call_id: str) -> str:
    if PORTABLE_ID_PATTERN.fullmatch(call_id):
        return call_id
    return f"call_{hashlib.sha256(call_id.encode(errors='backslashreplace')).hexdigest()[:24]}"
