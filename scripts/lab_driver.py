"""Drives the real course in Chromium, for the browser tests and for screenshots.

with launch_lab(directory) as lab, lab.open("notebooks/03_dispatch.ipynb") as notebook:
    notebook.run_all()
    notebook.find_cell("gates(").get_by_role("button", name="Send").click()
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.error import URLError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from playwright.sync_api import Browser, Locator, Page, Playwright, expect, sync_playwright

TIMEOUT_SECONDS = 180  # Long enough for a heavily loaded machine.
LAPTOP_WIDTH = 1280
CURRENT_PANEL_JS = "window.jupyterapp.shell.currentWidget"
SETTINGS = {
    # Render every cell, so that locators and screenshots work outside the viewport.
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
    # Without autosave, each test opens the same file contents.
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
}


class BrowserNotFoundError(Exception):
    """No Chromium executable was found."""


@dataclass
class Server:
    """A running `toolcourse start`."""

    url: str  # The URL that the command printed.
    origin: str
    token: str
    pid: int

    def call_api(self, path: str, method: str = "GET") -> Any:
        headers = {"Authorization": f"token {self.token}"}
        request = Request(f"{self.origin}/api/{path}", headers=headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT_SECONDS) as response:
            return json.loads(response.read() or "null")


@dataclass
class Notebook:
    """A notebook open in JupyterLab. A cell is identified by a substring of its source."""

    page: Page

    def run_all(self) -> None:
        """Run every cell. Raise AssertionError if execution stops early."""
        self.execute_command("notebook:run-all-cells")
        unexecuted = self.page.evaluate(
            f"""{CURRENT_PANEL_JS}.content.widgets.map(cell => cell.model)
                .filter(cell => cell.type == 'code' && cell.executionCount === null)
                .map(cell => cell.sharedModel.source).filter(source => source.trim())"""
        )
        errors = self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert not unexecuted, (
            f"Run All stopped before {unexecuted[0]!r}: {errors.all_inner_texts()}"
        )
        expect(self.page.get_by_text("Loading widget...")).to_have_count(0)

    def find_cell(self, source_text: str) -> Locator:
        """Return a locator for the first code cell whose source contains `source_text`."""
        return self.page.locator(".jp-Notebook .jp-Cell").nth(self._find_cell_index(source_text))

    def find_output(self, source_text: str) -> Locator:
        """Return a locator for the output area of the cell that contains `source_text`."""
        return self.find_cell(source_text).locator(".jp-Cell-outputArea")

    def run_cell(self, source_text: str, source: str | None = None) -> None:
        """Run the cell that contains `source_text`, first replacing its source with `source`."""
        self.page.evaluate(
            f"""([index, source]) => {{
                const notebook = {CURRENT_PANEL_JS}.content;
                notebook.deselectAll();
                notebook.activeCellIndex = index;
                if (source !== null) notebook.activeCell.model.sharedModel.setSource(source);
            }}""",
            [self._find_cell_index(source_text), source],
        )
        self.execute_command("notebook:run-cell")

    def execute_command(self, name: str) -> None:
        """Execute the JupyterLab command `name`, and wait for it to finish."""
        self.page.evaluate(
            """name => {
                window.commandDone = false;
                window.jupyterapp.commands.execute(name).finally(() => window.commandDone = true);
            }""",
            name,
        )
        self.page.wait_for_function("window.commandDone")

    def restart_kernel(self) -> None:
        """Restart the kernel, and wait until it is idle."""
        session = f"{CURRENT_PANEL_JS}.sessionContext"
        self.page.evaluate(f"{session}.restartKernel()")
        self.page.wait_for_function(f"{session}.session.kernel.status == 'idle'")

    def save_screenshots(self, directory: Path, stem: str) -> list[Path]:
        """Save overlapping screenshots of the notebook in `directory`, and return their paths."""
        directory.mkdir(parents=True, exist_ok=True)
        self.page.wait_for_timeout(1500)  # Diagrams and widgets emit no event when rendered.
        view = self.page.locator(".jp-NotebookPanel .jp-WindowedPanel-outer")
        height = view.evaluate("view => view.clientHeight")
        length = view.locator(".jp-WindowedPanel-viewport").evaluate("cells => cells.offsetHeight")
        pages = []
        for number, top in enumerate(range(0, max(length - 60, 1), height - 60), start=1):
            view.evaluate("(view, top) => view.scrollTo({top, behavior: 'instant'})", top)
            self.page.wait_for_timeout(200)
            pages.append(directory / f"{stem}-{number:02}.png")
            view.screenshot(path=pages[-1])
        return pages

    def _find_cell_index(self, source_text: str) -> int:
        index: int = self.page.evaluate(
            f"""text => {CURRENT_PANEL_JS}.content.widgets.findIndex(
                ({{model}}) => model.type == 'code' && model.sharedModel.source.includes(text))""",
            source_text,
        )
        assert index >= 0, f"no code cell contains {source_text!r}"
        return index


@dataclass
class Lab:
    """One JupyterLab on one workspace, and one browser."""

    workspace: Path
    server: Server
    browser: Browser

    @contextmanager
    def open(
        self, path: str | None = None, *, dark: bool = False, height: int = 720
    ) -> Iterator[Notebook]:
        """Open `path` with a new kernel. If it is None, open the URL that `start` printed."""
        page = self.browser.new_page(
            viewport={"width": LAPTOP_WIDTH, "height": height},
            color_scheme="dark" if dark else "light",
        )
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        server = self.server
        url = f"{server.origin}/lab/tree/{quote(path)}?token={server.token}" if path else server.url
        try:
            page.goto(f"{url}&reset")
            page.wait_for_function(
                f"""window.jupyterapp && !document.getElementById('jupyterlab-splash')
                    && {CURRENT_PANEL_JS}?.sessionContext?.session?.kernel?.status == 'idle'"""
            )
            yield Notebook(page)
        finally:
            page.close()
            for session in server.call_api("sessions"):
                server.call_api(f"sessions/{session['id']}", "DELETE")


@contextmanager
def start_server(
    *arguments: str | Path, python: str = sys.executable, **popen: Any
) -> Iterator[Server]:
    """Run `toolcourse start` on a free port, isolated from the user's Jupyter settings."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        config_directory = Path(name)
        (config_directory / "labconfig").mkdir()
        for file, settings in {
            "labconfig/default_setting_overrides.json": SETTINGS,
            "jupyter_server_config.json": {"LabApp": {"expose_app_in_browser": True}},
        }.items():
            (config_directory / file).write_text(json.dumps(settings), encoding="utf-8")
        overrides = {"JUPYTER_CONFIG_DIR": name, "JUPYTER_DATA_DIR": name, "PYTHONUTF8": "1"}
        environment = {**os.environ, **overrides, **popen.pop("env", {})}
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        command = [
            python,
            "-m",
            "toolkit.cli",
            "start",
            *arguments,
            "--no-browser",
            f"--port={port}",
        ]
        log = config_directory / "start.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                **popen,
            )
        try:
            yield _wait_for_server(process, log)
        finally:
            process.terminate()
            try:
                process.wait(TIMEOUT_SECONDS)
            finally:
                process.kill()


@contextmanager
def launch_lab(workspace: Path, **environment: str) -> Iterator[Lab]:
    """Start the course in `workspace`, and launch Chromium."""
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000 / 3)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(playwright), timeout=TIMEOUT_SECONDS * 1000
        )
        with browser, start_server(workspace, env=environment) as server:
            yield Lab(workspace, server, browser)


def find_chromium(playwright: Playwright) -> str:
    """Return TOOLCOURSE_CHROMIUM, or else Playwright's Chromium, or one on the PATH."""
    configured = os.environ.get("TOOLCOURSE_CHROMIUM")
    candidates = [
        playwright.chromium.executable_path,
        "chromium",
        "google-chrome",
        "chromium-browser",
    ]
    for name in [configured] if configured else candidates:
        if path := shutil.which(name):
            return path
    raise BrowserNotFoundError(
        "No Chromium was found: run `uv run playwright install chromium`, "
        "or set TOOLCOURSE_CHROMIUM to a browser's path."
    )


def _wait_for_server(process: subprocess.Popen[bytes], log: Path) -> Server:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        log_text = log.read_text(encoding="utf-8")
        if address := re.search(r"(http://[\d.:]+)/\S*token=(\S+)(?=\n)", log_text):
            server = Server(address[0], address[1], address[2], process.pid)
            try:
                server.call_api("status")
                return server
            except URLError, ConnectionError:
                pass
        time.sleep(0.1)
    raise RuntimeError(f"toolcourse start did not respond:\n{log.read_text(encoding='utf-8')}")


if __name__ == "__main__":
    # Print the path of Chromium, or exit with an error if there is none.
    with sync_playwright() as playwright:
        print(find_chromium(playwright))
