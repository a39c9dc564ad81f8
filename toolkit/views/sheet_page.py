"""Save and load a sheet as a one-page HTML specification that embeds its values as JSON."""

import json
import re
from collections.abc import Mapping
from html import unescape
from pathlib import Path

from markupsafe import Markup

from toolkit.views.markup import MONOSPACE_STYLE, get_color, render_frame, tag
from toolkit.views.picture import Picture
from toolkit.worlds.tool_sheet import Sheet, normalize_sheet

FORMAT_VERSION = 1
_FILE_NAME = re.compile(r"tool-specification-([0-9]+)\.html")
_DATA_ATTRIBUTE = re.compile(r'data-sheet="([^"]*)"')
_PAGE_STYLE = Markup(
    "@page{margin:12mm} body{font-family:Arial,sans-serif;max-width:190mm;margin:auto}"
    "@media screen{body{padding:12mm}}"
)


def render_specification(sheet: Sheet) -> Picture:
    """Render a normalized `sheet` as a tool specification."""
    title = f"Tool specification: {sheet['service']}"
    blocks = {"": [("It is for", sheet["purpose"]), ("It never", sheet["never"])]}
    for number, tool in enumerate(sheet["tools"], 1):
        blocks[f"{number}. {tool['name']}"] = [
            ("Description", tool["description"]),
            ("Needs", tool["needs"]),
            ("If unclear", f"{tool['if unclear'].capitalize()}. {tool['how']}"),
            ("Runs", f"{tool['runs'].capitalize()} ({tool['effect']})"),
        ]
    lines, parts = [title], [tag("div", tag("b", title), style="font-size:13pt")]
    border = f"border-top:1px solid {get_color('neutral', 0.5)};margin-top:5pt;padding-top:4pt"
    for heading, rows in blocks.items():
        lines += [heading] * bool(heading) + [f"  {label}: {text}" for label, text in rows]
        parts.append(tag("div", tag("b", heading), style=f"{border};{MONOSPACE_STYLE}"))
        parts += [tag("div", tag("b", f"{label}: "), text) for label, text in rows]
    style = "font-size:9pt;line-height:1.2;overflow-wrap:anywhere;max-width:860px"
    return Picture("\n".join(lines), render_frame(*parts, style=style))


def list_pages(directory: Path) -> dict[int, Path]:
    """Return the paths of the pages in `directory` by number, oldest first."""
    matches = ((_FILE_NAME.fullmatch(path.name), path) for path in directory.glob("*.html"))
    return dict(sorted((int(match[1]), path) for match, path in matches if match))


def save_page(sheet: Sheet, directory: Path) -> Path:
    """Write `sheet` to a new numbered page in `directory`, and return its path.

    If a page already has the same values, return its path instead. No file is ever overwritten.
    Raise OSError if the page cannot be written.
    """
    sheet = normalize_sheet(sheet)
    pages, _ = load_pages(directory)
    if name := find_page(pages, sheet):
        return directory / name
    values = json.dumps({"format": FORMAT_VERSION, "sheet": sheet})
    head = (
        Markup('<meta charset="utf-8">')
        + tag("title", sheet["service"])
        + tag("style", _PAGE_STYLE)
    )
    body = tag("body", render_specification(sheet), data_sheet=values)
    page = f"<!doctype html>\n{tag('html', tag('head', head), body, lang='en')}\n".encode()
    directory.mkdir(parents=True, exist_ok=True)
    number = max(list_pages(directory), default=0)
    while True:
        path = directory / f"tool-specification-{(number := number + 1)}.html"
        try:
            with path.open("xb") as file:
                file.write(page)
        except FileExistsError:  # Another kernel created this file first.
            continue
        return path


def load_page(path: Path) -> Sheet:
    """Return the sheet in `path`. Raise ValueError if it is corrupt or has a newer format."""
    try:
        [values] = _DATA_ATTRIBUTE.findall(path.read_text(encoding="utf-8", errors="replace"))
        saved = json.loads(unescape(values))
        if saved["format"] <= FORMAT_VERSION:
            return normalize_sheet(saved["sheet"])
    except ValueError, TypeError, KeyError:
        raise ValueError(f"{path.name} is corrupt, or is not a saved design.") from None
    raise ValueError(f"{path.name} is from a newer toolcourse. Upgrade to open it.")


def load_pages(directory: Path) -> tuple[dict[str, Sheet], list[str]]:
    """Return the sheets in `directory` by file name, newest first, and an error per bad file."""
    pages, errors = {}, []
    for path in reversed(list_pages(directory).values()):
        try:
            pages[path.name] = load_page(path)
        except (ValueError, OSError) as error:
            errors.append(str(error))
    return pages, errors


def find_page(pages: Mapping[str, Sheet], sheet: Sheet) -> str | None:
    """Return the first name in `pages` whose sheet equals `sheet`, or None."""
    return next((name for name, saved in pages.items() if saved == sheet), None)
