"""Lesson 04 shows the files of examples/ai-sdk unchanged. `npm test` runs that example."""

import re

from markdown_it import MarkdownIt

from tests.support.notebooks import ROOT, read_cells

EXAMPLE_DIRECTORY = ROOT / "examples" / "ai-sdk"
LESSON_TEXT = "\n\n".join(
    source for kind, source in read_cells("notebooks", "04_scoped_context") if kind == "markdown"
)


def read_example_file(name):
    return (EXAMPLE_DIRECTORY / name).read_text(encoding="utf-8")


def test_lesson_shows_current_code_and_output():
    tokens = MarkdownIt().parse(LESSON_TEXT)
    actual = [token.content for token in tokens if token.info in ("ts", "text")]
    assert actual == [read_example_file(name) for name in ("tools.ts", "agent.ts", "output.txt")]


def test_each_comparison_row_has_a_test_suite():
    table = LESSON_TEXT.split("| | This toolkit | AI SDK 7 |\n")[1].split("\n\n")[0]
    row_labels = {row.split("|")[1].strip() for row in table.splitlines()[1:]}
    suite_names = set(re.findall(r'^suite\("(.+?)"', read_example_file("context.test.ts"), re.M))
    assert row_labels == suite_names - {"sendEmail"}
