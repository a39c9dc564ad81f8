import unicodedata
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.support.widgets import click_button, find_control, get_html
from toolkit.models.keyword import ENGLISH_ONLY_MESSAGE
from toolkit.views.design_sheet import EXAMPLE_LABEL, design_sheet, format_answer
from toolkit.views.routing import routing_plot, routing_table
from toolkit.views.sheet_page import load_page, load_pages, save_page
from toolkit.worlds.tool_sheet import EXAMPLE, find_problems, normalize_sheet

SPECIAL_TEXT = '<b id=x>카페</b> "&amp;" \\n data-sheet="1" 🍰'
DIRECTORY = Path("my-designs")
RELEASED_PAGE = Path(__file__).with_name("data") / "tool-specification-1.html"  # toolcourse 0.1.0


def open_design(panel, label):
    find_control(panel, "Designs").value = label
    click_button(panel, "Open")


def get_saved_services():
    return [sheet["service"] for sheet in load_pages(DIRECTORY)[0].values()]


def test_latest_page_is_opened_and_earlier_pages_are_unchanged():
    first_path = save_page(EXAMPLE, DIRECTORY)
    original_bytes = first_path.read_bytes()
    for index in range(10):
        save_page({**EXAMPLE, "service": f"{SPECIAL_TEXT} {index}"}, DIRECTORY)
    panel = design_sheet()
    assert find_control(panel, "Service").value == f"{SPECIAL_TEXT} 9"
    assert "Opened tool-specification-11.html" in get_html(panel)
    assert first_path.read_bytes() == original_bytes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp949"])
def test_released_page_loads_after_editor_resave(encoding):
    text = RELEASED_PAGE.read_text(encoding="utf-8")
    Path("page.html").write_text(text, encoding=encoding, errors="replace", newline="\r\n")
    assert load_page(Path("page.html")) == {**EXAMPLE, "service": '도서관 <Library> & "loans"'}


def test_double_click_saves_one_page():
    panel = design_sheet()
    find_control(panel, "Service").value = SPECIAL_TEXT
    assert "Edited" in get_html(panel)
    click_button(panel, "Save the page")
    click_button(panel, "Save the page")
    assert "Saved as tool-specification-1.html" in get_html(panel)
    assert get_saved_services() == [SPECIAL_TEXT]


def test_draft_takes_precedence_over_saved_page():
    save_page({**EXAMPLE, "service": "Saved"}, DIRECTORY)
    find_control(design_sheet(), "Service").value = "Unsaved"
    panel = design_sheet()
    assert find_control(panel, "Service").value == "Unsaved"
    assert "Restored your draft" in get_html(panel)


def test_opening_earlier_design_saves_edits_and_clears_extra_tabs():
    save_page({**EXAMPLE, "service": "First", "tools": EXAMPLE["tools"][:1]}, DIRECTORY)
    save_page({**EXAMPLE, "service": "Second"}, DIRECTORY)
    panel = design_sheet()
    find_control(panel, "Service").value = "Edited"
    open_design(panel, "tool-specification-1.html")
    assert find_control(panel, "Service").value == "First"
    assert find_control(panel, "Name", 1).value == ""
    assert "Opened tool-specification-1.html" in get_html(design_sheet())
    open_design(panel, EXAMPLE_LABEL)
    assert find_control(panel, "Service").value == EXAMPLE["service"]
    assert get_saved_services() == ["Edited", "Second", "First"]


def test_failed_save_does_not_replace_edits():
    panel = design_sheet()
    DIRECTORY.touch()
    find_control(panel, "Service").value = "Edited"
    open_design(panel, EXAMPLE_LABEL)
    assert "Not saved" in get_html(panel)
    assert find_control(panel, "Service").value == "Edited"


def test_text_is_escaped_in_page_and_answer():
    tool = {**EXAMPLE["tools"][0], "how": SPECIAL_TEXT}
    sheet = {**EXAMPLE, "service": SPECIAL_TEXT, "tools": [tool]}
    page = BeautifulSoup(save_page(sheet, DIRECTORY).read_text(encoding="utf-8"), "html.parser")
    assert page.body.get_text().count(SPECIAL_TEXT) == 2
    assert not page.select("#x")
    exec(format_answer(sheet), namespace := {})
    assert namespace["my_tool_sheet"] == sheet


def test_overlong_field_is_reported_and_saved_whole():
    panel = design_sheet()
    find_control(panel, "Service").value = "x" * 51
    click_button(panel, "Save the page")
    assert "from 51 to 50" in get_html(panel)
    assert get_saved_services() == ["x" * 51]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_korean_syllable_counts_as_one_character(form):
    def review_service(length):
        return find_problems(
            normalize_sheet({**EXAMPLE, "service": unicodedata.normalize(form, "한" * length)})
        )

    assert review_service(50) == []
    assert "from 56 to 50" in review_service(56)[0]


def test_problem_names_tab_that_follows_empty_tabs():
    panel = design_sheet()
    find_control(panel, "Name", 4).value = "cancel_booking"
    assert "Tool 5: &#34;description&#34; is empty" in get_html(panel)
    assert "Tool 3" not in get_html(panel)


def test_korean_text_gets_english_only_message():
    panel = design_sheet()
    assert ENGLISH_ONLY_MESSAGE not in get_html(panel)
    find_control(panel, "Request").value = "금요일에 예약해 주세요"
    assert ENGLISH_ONLY_MESSAGE in get_html(panel)
    for render in routing_plot, routing_table:
        assert ENGLISH_ONLY_MESSAGE in render({"get_menu": "메뉴를 보여 줍니다"}).text


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("Gym", "must be a dict, got str. Its keys must be: service, purpose, never, tools"),
        ({"service": "Gym"}, 'missing the key "purpose"'),
        ({**EXAMPLE, "tools": [{"nmae": "a"}]}, 'Tool 1 has the unknown key "nmae"'),
    ],
)
def test_structure_error_names_key(sheet, message):
    with pytest.raises(ValueError, match=message):
        normalize_sheet(sheet)


@pytest.mark.parametrize(("version", "message"), [(b"2", "newer toolcourse"), (b"?", "corrupt")])
def test_unreadable_page_is_reported_and_unchanged(version, message):
    save_page({**EXAMPLE, "service": "Earlier"}, DIRECTORY)
    path = save_page(EXAMPLE, DIRECTORY)
    content = path.read_bytes().replace(b"format&#34;: 1", b"format&#34;: " + version)
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_page(path)
    panel = design_sheet()
    assert find_control(panel, "Service").value == "Earlier"
    assert message in get_html(panel)
    find_control(panel, "Service").value = "Later"
    click_button(panel, "Save the page")
    assert path.read_bytes() == content
