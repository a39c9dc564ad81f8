from types import SimpleNamespace as Item

from tests.support.widgets import click_button, get_html
from toolkit.views.quiz import create_quiz_panel

INCORRECT = Item(
    id="model", text="The `model`", is_correct=False, explanation="It only <writes> text."
)
CORRECT = Item(id="code", text="Our code", is_correct=True, explanation="It decides and acts.")
QUESTION = Item(id="runner", text="Who runs the tool?", options=[INCORRECT, CORRECT])


def test_no_answer_is_revealed_initially():
    panel = create_quiz_panel([QUESTION], {}, print)
    assert ">model</code>" in get_html(panel)
    assert "✓" not in get_html(panel) and "✗" not in get_html(panel)
    assert panel.picture.text == "1. Who runs the tool?\n   A. The model\n   B. Our code"
    assert "It decides" not in panel.picture.html.split("<details>")[0]


def test_selection_is_reported_and_explained():
    selections = []
    panel = create_quiz_panel([QUESTION], {}, lambda *selection: selections.append(selection))
    click_button(panel, "The model")
    assert "✗" in get_html(panel) and "It only &lt;writes&gt; text." in get_html(panel)
    click_button(panel, "Our code")
    assert "It decides and acts." in get_html(panel) and "✗" not in get_html(panel)
    assert selections == [(QUESTION, INCORRECT), (QUESTION, CORRECT)]


def test_saved_selection_is_shown_but_not_in_preview():
    selections = []
    panel = create_quiz_panel(
        [QUESTION], {QUESTION.id: CORRECT.id}, lambda *selection: selections.append(selection)
    )
    assert "It decides and acts." in get_html(panel)
    assert panel.picture == create_quiz_panel([QUESTION], {}, print).picture
    assert selections == []


def test_unknown_saved_option_id_is_ignored():
    panel = create_quiz_panel([QUESTION], {QUESTION.id: "removed"}, print)
    assert get_html(panel) == get_html(create_quiz_panel([QUESTION], {}, print))
