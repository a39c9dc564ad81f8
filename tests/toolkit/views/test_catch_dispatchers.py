import ast

from tests.support.widgets import click_button, find_control, get_html
from toolkit.views.catch_dispatchers import catch_dispatchers, format_cases
from toolkit.worlds.broken_dispatchers import TOOL_NAME, Case, Fault, evaluate_case

FORBIDDEN = (TOOL_NAME, '{"sku": "B", "quantity": 2}', False, "forbidden")


def test_cases_are_added_corrected_and_removed():
    panel = catch_dispatchers([FORBIDDEN])
    arguments, expected = find_control(panel, "Arguments"), find_control(panel, "Expected")
    assert "1 of 10" in get_html(panel)

    arguments.value = "<img src=x>"
    click_button(panel, "Add the case")
    assert "1 of 10" in get_html(panel) and "should expect invalid_arguments" in get_html(panel)
    assert Fault.BAD_JSON.hint in get_html(panel) and Fault.BAD_JSON.description not in get_html(
        panel
    )

    expected.value = "invalid_arguments"
    click_button(panel, "Add the case")
    assert "Case 2 kills mutant 2." in get_html(panel)
    assert "2 of 10" in get_html(panel) and "should expect" not in get_html(panel)
    assert Fault.BAD_JSON.description in get_html(panel) and "<img" not in get_html(panel)

    for _ in range(3):
        click_button(panel, "Remove the last")
    assert "0 of 10" in get_html(panel)
    assert panel.picture.text.startswith("1 of 10")


def test_exported_code_contains_only_valid_cases():
    cases = [
        FORBIDDEN,
        (TOOL_NAME, "{'\\\n", True, "invalid_arguments"),
        (TOOL_NAME, "{}", True, "ok"),
    ]
    code = format_cases(evaluate_case(Case(*case)) for case in cases)
    assert ast.literal_eval(code.removeprefix("dispatcher_cases = ")) == cases[:2]
