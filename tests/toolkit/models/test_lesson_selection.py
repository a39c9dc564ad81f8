"""TOOLCOURSE_MODEL applies to every lesson that runs an agent."""

import ast
import re

from nbformat.v4 import new_code_cell, new_notebook

from tests.support.notebooks import ROOT, read_cells
from toolcourse import kernel
from toolkit.course import registry

MAX_REQUESTS = 20  # per lesson, for a model that calls no tool; a provider bills each request
# A reset collects garbage, which is slow unless the imported libraries are frozen first.
RESET_NAMESPACE = "import gc; gc.freeze(); gc.disable()\n%reset -f"


def get_code_cells(slug):
    return [source for kind, source in read_cells("notebooks", slug) if kind == "code"]


def find_names(source):
    """Return the names that `source` binds, and those that it reads."""
    bound, read = set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            bound.add(node.name)
    return bound, read


def get_model_cells(slug):
    """Return the cells from the first chosen_model call on, and the cells that they depend on."""
    code = get_code_cells(slug)
    indexes = [i for i, source in enumerate(code) if "chosen_model(" in source]
    assert indexes, f"{slug} runs an agent, so give it a cell that calls chosen_model."
    path, needed = [], set()
    for i, source in reversed(list(enumerate(code))):
        bound, read = find_names(source)
        if i >= indexes[0] or bound & needed:
            path.insert(0, source)
            needed |= read - bound
    return path


def test_each_agent_lesson_runs_with_selected_model(server):
    slugs = [
        s for s in registry.get_lessons() if re.search(r"\bAgent\b", "\n".join(get_code_cells(s)))
    ]
    assert "06_agent_loop" in slugs
    slugs.remove("09_retries_idempotency")  # its agent demonstrates a scripted duplicate call
    sources = []
    for slug in slugs:  # They share a kernel, since starting one costs more than a lesson does.
        sources += [RESET_NAMESPACE, f"%env TOOLCOURSE_MODEL=chat:{slug}@{server.url}/v1"]
        sources += get_model_cells(slug)
    for _ in range(MAX_REQUESTS * len(slugs)):
        server.queue_reply("chat", "I would rather just talk.")

    kernel.execute_notebook(
        new_notebook(cells=[new_code_cell(s) for s in sources]), ROOT / "notebooks"
    )

    model_names = [body["model"] for body in server.bodies]
    assert list(dict.fromkeys(model_names)) == slugs
    assert max(map(model_names.count, slugs)) <= MAX_REQUESTS
