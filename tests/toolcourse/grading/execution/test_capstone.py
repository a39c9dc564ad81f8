"""The capstone's time limits apply to each request, in the notebook and in the grader."""

import json

import pytest

from tests.support.notebooks import read_cells
from tests.support.submissions import grade_notebooks
from toolkit.course import assess
from toolkit.course.attempt import execute_source

pytestmark = pytest.mark.slow

CODE_CELLS = [source for kind, source in read_cells("solutions", "16_capstone") if kind == "code"]
SOLUTION = "\n".join([CODE_CELLS[0], *(c for c in CODE_CELLS if "def support_desk" in c)])
# The requests together take more than the 2 s of CPU time that one request may take.
SLOW_ANSWER = f"""{SOLUTION}
import time
build_server = support_desk
def support_desk(*args):
    serve = build_server(*args)
    def serve_slowly(request):
        deadline = time.process_time() + 0.035
        while time.process_time() < deadline: pass
        return serve(request)
    return serve_slowly
"""
ANSWERS = {
    "slow": SLOW_ANSWER,
    "infinite_loop": SLOW_ANSWER.replace("0.035", "float('inf')"),
    "database": SLOW_ANSWER.replace("build_server(*args)", "args[0].database"),
}
EXPECTED_TEXTS = {
    "slow": "support_desk: passed",
    "infinite_loop": "timed out",
    "database": "no attribute 'database'",
}


@pytest.mark.parametrize("case", ANSWERS)
def test_notebook_and_grader_agree(tmp_path, case):
    verdict = assess("support_desk", execute_source(ANSWERS[case], "support_desk"), wall_seconds=60)
    assert EXPECTED_TEXTS[case] in verdict.message
    cell = {"cell_type": "code", "source": ANSWERS[case] + "check('support_desk')"}
    submission = grade_notebooks(tmp_path, {"kim": json.dumps({"cells": [cell]}).encode()})["kim"]
    assert EXPECTED_TEXTS[case] in submission.exercises["support_desk"].message
