"""Lesson 01's widget: write a model's tool calls from only its specs and messages."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import ipywidgets as widgets

from toolkit.views.cards import card
from toolkit.views.drafts import Draft
from toolkit.views.markup import render_log
from toolkit.views.panel import Panel, create_row, show_status
from toolkit.views.picture import Picture, stack
from toolkit.views.tables import table
from toolkit.worlds.front_desk import SYSTEM_PROMPT
from toolkit.worlds.role_play import SCENES, RolePlay


def render_specs(specs: Iterable[Mapping[str, Any]]) -> Picture:
    """Render tool definitions as a table."""
    rows = [
        {
            "tool definition": spec["name"],
            "description": spec["description"],
            "parameters, all required": "\n".join(
                f"{name}: {schema['description']}"
                for name, schema in spec["parameters"]["properties"].items()
            ),
        }
        for spec in specs
    ]
    return table(rows)


def render_messages(play: RolePlay) -> Picture:
    """Render the conversation so far, as the model receives it."""
    messages = [("system prompt", SYSTEM_PROMPT), ("user", play.scene.request)]
    for call, response in play.exchanges:
        messages.append(("tool call", json.dumps(call, ensure_ascii=False)))
        messages.append(("tool result", json.dumps(response, ensure_ascii=False)))
    return card("The messages", rows=messages)


def render_verdict(play: RolePlay, reply: str) -> Picture:
    """Render the verdict on ending the scene with `reply`, and the actual calendar."""
    if mistake := play.find_mistake(reply):
        verdict = card(
            "Not yet", severity="error", notes=[f"{mistake} Press Start again to retry."]
        )
    else:
        verdict = card("Correct", severity="success", notes=[play.scene.explanation])
    caption = "The real calendar, which a model never sees"
    return stack(verdict, table(play.application.calendar.events(), caption=caption))


def be_the_model() -> Panel:
    """Return the widget, on the draft's scene with its calls replayed, or else on scene 1."""
    play, draft = RolePlay(next(iter(SCENES.values()))), Draft("be_the_model")
    specs = play.application.specs
    spec_table = render_specs(specs.values())
    preview = stack(spec_table, render_messages(play))

    fill = {"flex": "1 1 200px", "width": "auto"}
    scene = widgets.Dropdown(description="Scenario", options=list(SCENES), layout=fill)
    tool = widgets.Dropdown(description="Tool", options=list(specs), layout=fill)
    fields = {
        name: widgets.Text(description=name, layout=fill)
        for spec in specs.values()
        for name in spec["parameters"]["properties"]
    }
    reply = widgets.Dropdown(description="Reply", layout=fill)
    reset_button = widgets.Button(description="Start again")
    call_button = widgets.Button(description="Send the call", button_style="primary")
    reply_button = widgets.Button(description="Send the reply", button_style="primary")
    messages, verdict = widgets.HTML(), widgets.HTML()

    def get_parameter_names() -> list[str]:
        return list(specs[tool.value]["parameters"]["properties"])

    def update_fields(_: object = None) -> None:
        for name, field in fields.items():
            field.layout.visibility = None if name in get_parameter_names() else "hidden"

    def update_output(*, is_finished: bool) -> None:
        messages.value = render_log(render_messages(play), height=170)
        if is_finished:
            show_status(verdict, render_verdict(play, reply.value))
        else:
            verdict.value = ""
        call_button.disabled = reply_button.disabled = reply.disabled = is_finished

    def load_scene(calls: Iterable[tuple[str, dict[str, str]]]) -> None:
        nonlocal play
        play = RolePlay(SCENES[scene.value])
        for name, arguments in calls:
            play.send_call(name, arguments)
        reply.options = list(play.scene.replies)
        reply.index = 0
        update_output(is_finished=False)

    def reset_scene(_: object) -> None:
        for field in fields.values():
            field.value = ""
        draft.save_values({"calls": []})
        load_scene([])

    def send_call(_: object) -> None:
        values = {name: fields[name].value.strip() for name in get_parameter_names()}
        play.send_call(tool.value, {name: text for name, text in values.items() if text})
        draft.save_values({"calls": [(c["name"], c["arguments"]) for c, _ in play.exchanges]})
        update_output(is_finished=False)

    draft.bind_controls({"scene": scene, "tool": tool, **fields})
    load_scene(draft.get_list("calls", list[tuple[str, dict[str, str]]]))
    update_fields()
    scene.observe(reset_scene, "value")
    tool.observe(update_fields, "value")
    reset_button.on_click(reset_scene)
    call_button.on_click(send_call)
    reply_button.on_click(lambda _: update_output(is_finished=True))
    children = [
        draft.error_output,
        create_row(scene, reset_button),
        widgets.HTML(spec_table.html),
        messages,
        create_row(tool, fields["date"]),
        create_row(fields["time"], fields["title"], call_button),
        create_row(reply, reply_button),
        verdict,
    ]
    return Panel(children, preview)
