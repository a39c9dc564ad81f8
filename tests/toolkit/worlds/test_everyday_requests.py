import asyncio
import json

import pytest

from toolkit import ModelError, ToolCall
from toolkit.models import RecordedModel, ScriptedModel
from toolkit.models.provider import FORMATS
from toolkit.views.replay import plot_fates, render_run
from toolkit.worlds.everyday_requests import (
    CORRECT,
    INCORRECT,
    RECORDING,
    REJECTED,
    REPAIRED,
    REQUESTS,
    SMOLLM3_RECORDING,
    UNSCORED,
    WIRE_SAMPLES,
    ask,
    judge,
    run_requests,
)

REQUEST = "How many of product B are in stock?"
CORRECT_CALL, OTHER_CALL, INVALID_CALL = (
    ToolCall("get_stock", {"sku": sku}) for sku in ("B", "A", 7)
)


def run_script(*turns, request=REQUEST):
    return asyncio.run(ask(ScriptedModel([*turns, "Done."]), request))


@pytest.mark.parametrize(
    ("turns", "expected_labels"),
    [
        ([CORRECT_CALL], [CORRECT]),
        ([OTHER_CALL], [INCORRECT]),
        ([CORRECT_CALL, CORRECT_CALL], [CORRECT, INCORRECT]),
        ([INVALID_CALL], [REJECTED]),
        ([INVALID_CALL, CORRECT_CALL], [REPAIRED, CORRECT]),
        ([INVALID_CALL, OTHER_CALL], [REJECTED, INCORRECT]),
        ([INVALID_CALL, INVALID_CALL, CORRECT_CALL], [REJECTED, REPAIRED, CORRECT]),
        ([ToolCall("stock", {"sku": "B"}), CORRECT_CALL], [REPAIRED, CORRECT]),
        ([ToolCall("get_stock", {"sku": "mug"})], [INCORRECT]),
    ],
)
def test_calls_are_labelled_against_expected_calls(turns, expected_labels):
    assert [call.fate for call in judge(REQUEST, run_script(*turns))] == expected_labels


@pytest.mark.parametrize("request_text", REQUESTS)
def test_expected_calls_succeed_and_recording_replays(request_text):
    titles = {"register_event": {"title": "Any"}}
    expected_calls = [
        ToolCall(name, args | titles.get(name, {})) for name, args in REQUESTS[request_text]
    ]
    run = run_script(*expected_calls, request=request_text)
    assert [(c.fate, c.response.status) for c in judge(request_text, run)] == [
        (CORRECT, "ok")
    ] * len(expected_calls)
    assert asyncio.run(ask(RecordedModel(RECORDING), request_text)).steps


def test_the_plot_shows_the_counts():
    plot = plot_fates(
        judge(REQUEST, run_script([INVALID_CALL, OTHER_CALL], [CORRECT_CALL, OTHER_CALL]))
    )
    assert [bar.get_height() for bar in plot.axes.patches] == [1, 2, 0, 1]
    assert "rejected 1 of the 3" in repr(plot)


def test_model_output_is_html_escaped():
    html = render_run(REQUEST, run_script(ToolCall("<img>", {"sku": "<img>"}))).html
    assert "&lt;img&gt;" in html
    assert "<img>" not in html


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_recorded_body_and_stream_parse_to_same_call(api):
    samples, wire = json.loads(WIRE_SAMPLES.read_text(encoding="utf-8")), FORMATS[api]
    for body in (samples["bodies"][api], wire.assemble_stream(samples["streams"][api])):
        reply = wire.read_reply(body)
        assert ([call.name for call in reply.calls], reply.cut_off) == (["get_stock"], False)


@pytest.mark.parametrize(
    ("path", "expected_counts"), [(RECORDING, [5, 6, 4, 0]), (SMOLLM3_RECORDING, [11, 5, 0, 0])]
)
def test_recording_label_counts_match_lesson_text(path, expected_counts):
    model = RecordedModel(path)
    calls = [call for text in REQUESTS for call in judge(text, asyncio.run(ask(model, text)))]
    assert [bar.get_height() for bar in plot_fates(calls).axes.patches] == expected_counts


def test_request_outside_evaluation_set_is_unscored():
    run = run_script([CORRECT_CALL, INVALID_CALL], request="Any mugs?")
    assert [call.fate for call in judge("Any mugs?", run)] == [UNSCORED, REJECTED]


@pytest.mark.parametrize(
    ("failing_numbers", "run_count", "last_line"),
    [
        ((), 16, "16/16  What is the weather like in Seoul?"),
        ((3,), 15, "The results below cover the 15 of 16 requests that finished."),
        ((3, 4), 2, "The results below cover the 2 of 16 requests that finished."),
        ((1,), 16, "The model gave no reply, so the results below are those of the recording."),
    ],
)
def test_run_requests_reports_progress_and_failures(failing_numbers, run_count, last_line, capsys):
    def generate_reply(messages):
        if list(REQUESTS).index(messages[-1].text) + 1 in failing_numbers:
            raise ModelError("Quota exceeded.")
        return "Hello."

    runs = asyncio.run(run_requests(ScriptedModel([generate_reply])))
    lines = capsys.readouterr().out.splitlines()
    assert (len(runs), lines[0], lines[-1]) == (run_count, f" 1/16  {REQUEST}", last_line)
    assert lines.count("Quota exceeded.") == len(failing_numbers)
    assert (runs[REQUEST].text == "Hello.") == (1 not in failing_numbers)
