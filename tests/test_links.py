"""Every relative link in the notebooks and the docs resolves. Web links are not fetched."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from nbformat.v4 import new_markdown_cell, new_notebook

from toolcourse import notebooks
from toolcourse.workspace import manager

ROOT = notebooks.get_course_root()
NOTEBOOKS = [path for path in manager.list_published_files(ROOT) if path.suffix == ".ipynb"]
DOCS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")])


def render_page(path):
    if path.suffix == ".ipynb":
        parts = [
            cell.source
            for cell in notebooks.read_notebook(path).cells
            if cell.cell_type == "markdown"
        ]
    else:
        parts = [path.read_text(encoding="utf-8")]
    markdown = MarkdownIt().enable("table")
    return BeautifulSoup("".join(map(markdown.render, parts)), "html.parser")


def list_anchors(path):
    page = render_page(path)
    headings = [heading.get_text() for heading in page.select("h1, h2, h3, h4, h5, h6")]
    if path.suffix == ".md":  # GitHub drops case and punctuation; JupyterLab keeps them.
        headings = [re.sub(r"[^\w\- ]", "", heading.lower()) for heading in headings]
    return {text.replace(" ", "-") for text in headings} | {t["id"] for t in page.select("[id]")}


def find_broken_links(path, root):
    """Return the unresolved links. A notebook may link only within the published directories."""
    allowed_directories = (
        [root / name for name in notebooks.DIRECTORIES] if path.suffix == ".ipynb" else [root]
    )
    broken = []
    for tag in render_page(path).select("a[href], img[src]"):
        link = tag.get("href", tag.get("src"))
        parts = urlsplit(link)
        if parts.scheme or parts.netloc:
            continue
        target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
        resolves = target.exists() and any(
            target.is_relative_to(directory) for directory in allowed_directories
        )
        if resolves and parts.fragment and target.suffix in (".md", ".ipynb"):
            resolves = unquote(parts.fragment) in list_anchors(target)
        if not resolves:
            broken.append(link)
    return broken


@pytest.mark.parametrize("path", NOTEBOOKS + DOCS, ids=lambda p: p.relative_to(ROOT).as_posix())
def test_links_resolve(path):
    assert find_broken_links(path, ROOT) == []


def test_broken_links_are_detected(tmp_path):
    valid_links = [
        "01_a.ipynb",
        "../notebooks/01_a.ipynb#The-gates",
        "#The-gates",
        "https://a.example",
    ]
    invalid_links = ["02_b.ipynb", "01_a.ipynb#the-gates", "#Elsewhere", "../README.md"]
    text = "## The gates\n" + " ".join(f"[link]({link})" for link in valid_links + invalid_links)
    text += ' <img src="gone.png"> `[code](not-a-link)`'
    (tmp_path / "README.md").touch()
    (tmp_path / "notebooks").mkdir()
    path = tmp_path / "notebooks" / "01_a.ipynb"
    path.write_bytes(notebooks.serialize_notebook(new_notebook(cells=[new_markdown_cell(text)])))
    assert find_broken_links(path, tmp_path) == [*invalid_links, "gone.png"]
