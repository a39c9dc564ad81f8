"""Decoding and parsing of the sheets that instructors save."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.submissions import write_csv, write_xlsx
from toolcourse.errors import CommandError
from toolcourse.grading.decoding import SHEET_ENCODINGS, ZIP_ENCODINGS, detect_encoding
from toolcourse.grading.spreadsheets import read_sheet_with_columns

ENGLISH_ROWS = [{"Comment": "The allow-list comes first, since the model names the tool."}] * 100


def read_comments(path):
    sheet = read_sheet_with_columns(path, ["Comment"])
    return [comment for _, (comment,) in sheet.iter_records("Comment")]


@pytest.mark.parametrize("padding", [[], ENGLISH_ROWS], ids=["alone", "among English"])
@pytest.mark.parametrize(
    ("comment", "encoding"),
    [
        ("잘 했어요", "cp949"),
        ("김민수", "cp949"),
        ("똠방각하", "cp949"),
        ("Schön, größer", "cp1252"),
        ("Хорошо", "cp1251"),
        ("很好", "gbk"),
        ("よくできました", "cp932"),
        ("김민수", "utf-16"),
        ("~{ab~} +AGE-", "utf-8"),
    ],
)
def test_comment_is_decoded(tmp_path, comment, encoding, padding):
    write_csv(tmp_path / "a.csv", [*padding, {"Comment": comment}], encoding=encoding)
    assert read_comments(tmp_path / "a.csv")[-1] == comment


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_utf8_is_never_misread(text):
    for candidates in (SHEET_ENCODINGS, ZIP_ENCODINGS):
        assert text.encode().decode(detect_encoding(text.encode(), candidates)) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [("숙제".encode("cp949"), "ambiguous"), ("김민수 ".encode() * 5 + b"caf\xe9 x", "decode byte")],
)
def test_undecodable_sheet_names_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(b"Comment\n" + content)
    with pytest.raises(CommandError, match=rf"a\.csv.*{cause}.*CSV UTF-8"):
        read_comments(tmp_path / "a.csv")


def test_workbook_with_a_title_row_is_read(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", [["Week 3"], [], [None, "Comment"], [None, "좋아요"], [1, 2.5]])
    assert read_comments(tmp_path / "a.xlsx") == ["좋아요", "2.5"]


def test_corrupt_workbook_is_an_error(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"Comment\n")
    with pytest.raises(CommandError, match=r"not a readable \.xlsx"):
        read_comments(tmp_path / "a.xlsx")


@pytest.mark.parametrize("prefix", ["", "a", "ab"])
def test_utf8_longer_than_the_sample_is_not_misread(prefix):
    assert detect_encoding((prefix + "김" * 100_000).encode(), SHEET_ENCODINGS) == "utf-8"
