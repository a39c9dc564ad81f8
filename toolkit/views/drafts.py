"""Persist a widget's input, so that it survives a re-run of the cell and a kernel restart."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from pydantic import TypeAdapter, ValidationError
from traitlets import TraitError

from toolkit.views.cards import card
from toolkit.views.panel import show_status

DRAFT_DIRECTORY = ".widget-drafts"


class Draft:
    """One widget's input, stored as `name`.json in `DRAFT_DIRECTORY` of the working directory.

    Nothing is written until the input changes. Put `error_output` in the widget's panel: it
    reports a draft that cannot be read or written.
    """

    def __init__(self, name: str) -> None:
        self.path = Path(DRAFT_DIRECTORY, f"{name}.json").resolve()
        self.error_output = widgets.HTML(layout={"display": "none"})
        self._values: dict[str, Any] = {}
        try:
            self._values = dict(json.loads(self.path.read_bytes()))
        except FileNotFoundError:
            pass
        except (OSError, ValueError, TypeError) as error:
            self._show_error("Your draft could not be restored", error)

    def bind_controls(self, controls: Mapping[str, widgets.ValueWidget]) -> bool:
        """Restore each control's value from its key, and save all of them on every change.

        Return whether a restored value differs from the control's initial value.
        """

        def get_values() -> dict[str, Any]:
            return {key: control.value for key, control in controls.items()}

        initial_values = get_values()
        for key, control in controls.items():
            if self._values.get(key) is not None:
                with suppress(TraitError):  # A dropdown's options may have changed.
                    control.value = self._values[key]
        for control in controls.values():
            control.observe(lambda _: self.save_values(get_values()), "value")
        return get_values() != initial_values

    def get_list[T](self, key: str, list_type: type[list[T]]) -> list[T]:
        """Return the list stored under `key`, or [] if it is missing or not a `list_type`."""
        try:
            return TypeAdapter(list_type).validate_python(self._values.get(key))
        except ValidationError:
            return []

    def save_values(self, values: Mapping[str, object]) -> None:
        """Merge `values` into the draft, and replace its file atomically."""
        self._values.update(values)
        temporary_path = self.path.with_suffix(f".{os.getpid()}.tmp")
        try:
            self.path.parent.mkdir(exist_ok=True)
            temporary_path.write_text(json.dumps(self._values), encoding="utf-8")
            temporary_path.replace(self.path)
        except OSError as error:
            self._show_error("Not saved: running this cell again will discard your input", error)
        else:
            self.error_output.layout.display = "none"

    def _show_error(self, title: str, error: Exception) -> None:
        show_status(
            self.error_output, card(title, severity="error", notes=[f"{self.path}: {error}"])
        )
        self.error_output.layout.display = None
