"""The approval prompt: the stored call, with invisible and deceptive characters escaped."""

import json
import re
import unicodedata

from toolkit import Dispatcher
from toolkit.core import get_arguments_with_defaults, is_deceptive_character
from toolkit.views.cards import card
from toolkit.views.picture import Picture

_MAX_LISTED_CHARACTERS = 4


def escape_value(value: object) -> str:
    """Return `value` as one line of JSON, with each deceptive character replaced by its name.

    That includes combining marks and right-to-left letters, so some scripts are hard to read here.
    JSON escapes backslashes, so `value` cannot forge one of the names.
    """
    text = json.dumps(value, ensure_ascii=False)
    text = "".join(
        f"\\[{_get_character_name(c)}]" if is_deceptive_character(c) else c for c in text
    )
    return re.sub(" {3,}", lambda run: f"\\[{len(run[0])} SPACES]", text)


def confirmation(dispatcher: Dispatcher, ticket: str) -> Picture:
    """Render, untruncated, the stored call that `dispatcher.approve(ticket)` would run."""
    if (pending := dispatcher.held(ticket)) is None:
        return card("No call is pending for this ticket")
    call, caller = pending
    arguments = get_arguments_with_defaults(call, dispatcher.tools.get(call.name))
    rows = [(_format_label(name), escape_value(value)) for name, value in arguments.items()]
    notes = [_describe_non_ascii(text) for text in map("".join, rows) if not text.isascii()]
    if type(cents := arguments.get("cents")) is int and cents >= 0:
        notes.insert(0, f"That is ${cents // 100:,}.{cents % 100:02}.")
    caller_text = f" for {_format_label(caller.id)}" if caller else ""
    title = f"Run {_format_label(call.name)}{caller_text}? It cannot be undone."
    return card(title, severity="pending", rows=rows, notes=notes)


def _get_character_name(character: str) -> str:
    return unicodedata.name(character, f"U+{ord(character):04X}")


def _format_label(name: object) -> str:
    is_identifier = isinstance(name, str) and re.fullmatch(r"[\w-]+", name, re.ASCII)
    return str(name) if is_identifier else escape_value(name)


def _describe_non_ascii(text: str) -> str:
    """Return a warning that names the non-ASCII characters of `text`, which may be homoglyphs."""
    names = [_get_character_name(c) for c in dict.fromkeys(text) if not c.isascii()]
    suffix = (
        f" and {len(names) - _MAX_LISTED_CHARACTERS} more"
        if len(names) > _MAX_LISTED_CHARACTERS
        else ""
    )
    return f"Check these non-ASCII characters: {', '.join(names[:_MAX_LISTED_CHARACTERS])}{suffix}."
