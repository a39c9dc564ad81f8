"""Tracks which cell run defined each name, so that `check` never passes an obsolete definition.

A kernel keeps a definition after its cell fails, is edited or is reset. The grader, which runs
the saved notebook in a new process, does not have that definition.
"""

import ast
import builtins
import re
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any

lazy from IPython.display import display

from toolkit.course import registry
from toolkit.course.cell_errors import describe_cell_error
from toolkit.course.record import AnswerVersion, find_workspace, hash_source
from toolkit.views.cards import card

_DEFINITION = re.compile(r"^\s*?(?:(?:async )?def (\w+)|class (\w+))|^(\w+) *(?::.*)?=(?!=)", re.M)


@dataclass
class CellRun:
    """One execution of a cell."""

    cell_id: str | None
    source: str
    # The last line of the first top-level statement that binds each name.
    definition_end_lines: dict[str, int]
    # The modification time of each exercise notebook when the cell started, by lesson slug.
    notebook_mtimes: dict[str, int]
    error: BaseException | None = None

    def get_answer_version(self, slug: str) -> AnswerVersion:
        """Return the version of an answer of lesson `slug` that this run defined."""
        return AnswerVersion(hash_source(self.source), self.notebook_mtimes.get(slug))

    def get_blocking_error(self, name: str) -> BaseException | None:
        """Return the error that ended this run before it defined `name`, if there was one."""
        if self.error is None:
            return None
        frames = [f for f in traceback.extract_tb(self.error.__traceback__) if f.name == "<module>"]
        failed_line = (frames[0].lineno if frames else None) or 0
        return self.error if failed_line <= self.definition_end_lines.get(name, 0) else None


# For each name, the latest run of a cell that defines it or that defined it before an edit.
latest_runs: dict[str, CellRun] = {}
_current_run: CellRun | None = None


def register_hooks() -> None:
    """Track cell runs and explain typing errors, if an IPython cell is running."""
    if shell := getattr(builtins, "get_ipython", lambda: None)():
        shell.events.register("pre_run_cell", _start_run)
        shell.events.register("post_run_cell", _finish_run)
        shell.set_custom_exc((SyntaxError, NameError), _show_error)


def _start_run(info: Any) -> None:
    global _current_run
    workspace = find_workspace(Path.cwd())
    notebooks = (workspace / "exercises").glob("*.ipynb") if workspace else ()
    run = _current_run = CellRun(
        info.cell_id,
        info.raw_cell,
        _find_definitions(info.transformed_cell or info.raw_cell),
        {path.stem: path.stat().st_mtime_ns for path in notebooks if path.exists()},
    )
    previous = [name for name, old in latest_runs.items() if old.cell_id == run.cell_id]
    # A cell magic such as %%time hides its definitions, so it leaves the names untracked.
    for name in previous if run.cell_id else ():
        if run.source.lstrip().startswith("%%"):
            del latest_runs[name]
        else:
            latest_runs[name] = run
    latest_runs.update(dict.fromkeys(run.definition_end_lines, run))


def _finish_run(result: Any) -> None:
    if _current_run and result and result.info.raw_cell == _current_run.source:
        _current_run.error = result.error_before_exec or result.error_in_exec


def _find_definitions(code: str) -> dict[str, int]:
    """Map each global name that `code` binds to the last line of its first binding statement."""
    try:
        with warnings.catch_warnings(action="ignore"):  # IPython reports them when it compiles.
            statements = ast.parse(code).body
    except SyntaxError, ValueError:
        return {"".join(groups): 0 for groups in _DEFINITION.findall(code)}
    end_lines: dict[str, int] = {}
    for statement in statements:
        nodes: list[ast.AST] = [statement]
        for node in nodes:
            match node:
                case (
                    ast.FunctionDef(name=name)
                    | ast.AsyncFunctionDef(name=name)
                    | ast.ClassDef(name=name)
                    | ast.Name(id=name, ctx=ast.Store())
                    | ast.alias(asname=str(name))
                    | ast.alias(name=name)
                ):
                    end_lines.setdefault(name, statement.end_lineno or 0)
                case _:
                    nodes.extend(ast.iter_child_nodes(node))
    return end_lines


def _show_error(
    shell: Any, kind: type, error: BaseException, tb: TracebackType, tb_offset: int | None = None
) -> None:
    """Show a card for a typing error in an answer cell, and IPython's traceback otherwise."""
    frames = traceback.extract_tb(tb)[1:]  # The first frame is IPython's.
    is_compiling = not any(frame.name == "<module>" for frame in frames)
    run = _current_run
    names = {name for name, latest in latest_runs.items() if latest is run}
    is_typing_error = is_compiling or (isinstance(error, NameError) and len(frames) == 1)
    if run and is_typing_error and any(map(registry.is_exercise_name, names)):
        cell_error = describe_cell_error(run.source, error)
        title = f"Line {cell_error.line_number} of this cell has an error"
        notes = [cell_error.message, "Correct it, then run this cell again."]
        display(card(title, severity="error", rows=[("", cell_error.line)], notes=notes))  # type: ignore[no-untyped-call]
    else:
        shell.showtraceback((kind, error, tb), running_compiled_code=not is_compiling)
