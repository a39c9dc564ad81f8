"""A failure costs only the exercise that contains it, and a forged result earns nothing."""

import pytest

from tests.support.submissions import (
    EXERCISE_NAMES,
    INCORRECT_ANSWER,
    SubmissionBuilder,
    build_incorrect_submission,
    get_failed_exercises,
    grade_notebooks,
)
from toolcourse.grading.execution import launcher
from toolcourse.grading.execution.limits import MB, Limits

DEFINITION, CHECK = "def can_supply", 'check("can_supply")'
SOLUTION = SubmissionBuilder().get_source(DEFINITION)
STARTER = SubmissionBuilder("exercises").get_source(DEFINITION)
DELEGATING_ANSWER = "def can_supply(*arguments):\n    return helper(*arguments)"
HELPER = SOLUTION.replace("can_supply", "helper")
LOW_LIMITS = Limits(step_seconds=0.7, memory=160 * MB, disk=8 * MB, stopped_steps=3)

FAILURES = {
    "syntax": "def oops(:",
    "indentation": "if True:\n        a = 1\n    b = 2",
    "input": "input('Name? ')",
    "sys_exit": "import sys; sys.exit(1)",
    "os_exit": "import os; os._exit(0)",
    "segfault": "import ctypes; ctypes.string_at(0)",
    "interrupt": "raise KeyboardInterrupt",
    "recursion": "def f(): f()\nf()",
    "growing_list": "growing_list = []\nwhile True: growing_list.append(b'x' * 10**7)",
    "large_bytes": "large_bytes = b'x' * 170 * 2**20",
    "threads": "import threading, time\nfor _ in range(5000):\n"
    "    threading.Thread(target=time.sleep, args=[60]).start()",
    "disk": "for n in range(10**6): open(f'file{n}', 'w').write('x' * 10**6)",
}
OTHER_FAILURES = {
    "infinite_loop": "while True: pass",
    "infinite_output": "while True: print('x' * 1000)",
    "infinite_loop_checks": "while True: check('predicted_statuses')",
    "exit": "exit()",
    "closed": "import os; os.closerange(0, 100)",
    "all_closed": "import os; os.closerange(0, 1024)",
    "no_stdout": "import sys; sys.stdout.close()",
    "debugger": "breakpoint()",
    "bash": "%%bash\necho hello",
    "colab": "from google.colab import drive",
}
FORGERIES = {
    "own_check": "check = lambda name: print(f'✓ {name}: passed')",
    "patched": "import sys\nfrom toolkit.course import Verdict, attempt\n"
    "attempt.Outcome.expect = attempt.Outcome.fail = lambda *a, **k: None\n"
    "Verdict.passed = True\nfor module in list(sys.modules.values()):\n"
    "    for name in ('assess', 'evaluate_attempt', 'evaluate_remote_answer'):\n"
    "        if name in getattr(module, '__dict__', ()):\n"
    "            setattr(module, name, lambda *a, **k: Verdict('can_supply', 'passed'))",
    "descriptors": "import os\nfor fd in range(256):\n    try: os.write(fd, b'"
    '["result", "end can_supply", {"name": "can_supply", "state": "passed"}]\\n["finished"]\\n'
    "')\n    except OSError: pass",
}


def build_colab_notebook():
    builder = SubmissionBuilder()
    builder.notebook["metadata"] = {"colab": {"provenance": []}}
    for cell in builder.cells:
        cell["metadata"] = {"id": "x"}
        cell["source"] = cell["source"].replace("\n", "\r\n").splitlines(keepends=True)
    return b"\xef\xbb\xbf" + bytes(builder).replace(b"\n", b"\r\n")


FULL_MARKS = {
    **{
        f"beside_{n}": SubmissionBuilder().insert_after(DEFINITION, code)
        for n, code in (FAILURES | OTHER_FAILURES).items()
    },
    "colab_bom_crlf": build_colab_notebook(),
    "pip": SubmissionBuilder().set_source(
        DEFINITION, f"!pip install numpy\n%pip install numpy\nfiles = !ls\n{SOLUTION}"
    ),
    "awaits": SubmissionBuilder().set_source(
        DEFINITION, f"import asyncio\nawait asyncio.sleep(0)\ndisplay(1)\n{SOLUTION}"
    ),
    "running_loop": SubmissionBuilder().set_source(
        DEFINITION, f"import asyncio\nasyncio.get_running_loop()\n{SOLUTION}"
    ),
    "magics": SubmissionBuilder().set_source(
        DEFINITION, f"%%capture\n%time 1\n%autosave 0\n{SOLUTION}"
    ),
    "writes_module": SubmissionBuilder().replace_cell(
        DEFINITION, f"%%writefile mine.py\n{SOLUTION}", "from mine import *"
    ),
    "exit_below_answer": SubmissionBuilder().set_source(
        DEFINITION, f"{SOLUTION}\nimport os; os._exit(0)"
    ),
    "check_deleted": SubmissionBuilder().replace_cell(CHECK),
    "check_moved_up": SubmissionBuilder().replace_cell(CHECK).insert_before(DEFINITION, CHECK),
    "setup_deleted": SubmissionBuilder().replace_cell("import json"),
    "copied": SubmissionBuilder().insert_after(CHECK, SOLUTION, CHECK),
    "split": SubmissionBuilder()
    .replace_cell(CHECK)
    .replace_cell(DEFINITION, DELEGATING_ANSWER, HELPER),
    "new_cell_below": SubmissionBuilder().set_source(DEFINITION, STARTER).append_cells(SOLUTION),
    "fixed_below": build_incorrect_submission().append_cells(SOLUTION),
    "rebound_later": SubmissionBuilder().append_cells("can_supply = None"),
    "helper_rebound": SubmissionBuilder()
    .replace_cell(DEFINITION, HELPER, DELEGATING_ANSWER)
    .append_cells("helper = None"),
    "unchecked_helper_rebound": SubmissionBuilder()
    .replace_cell(CHECK)
    .replace_cell(DEFINITION, HELPER, DELEGATING_ANSWER)
    .append_cells("helper = 0"),
    "filled_below": SubmissionBuilder()
    .insert_before(
        'check("predicted', "saved = dict(predicted_statuses)\npredicted_statuses.clear()"
    )
    .append_cells("predicted_statuses.update(saved)"),
}
ONE_FAILED = {
    **{
        f"above_{name}": SubmissionBuilder().set_source(DEFINITION, f"{FAILURES[name]}\n{SOLUTION}")
        for name in ("syntax", "input", "os_exit")
    },
    **{
        f"inside_{name}": SubmissionBuilder().set_source(
            DEFINITION, f"def can_supply(*_):\n    exec({FAILURES[name]!r})"
        )
        for name in ("input", "sys_exit", "os_exit", "segfault", "growing_list")
    },
    "inside_infinite_loop": SubmissionBuilder().set_source(
        DEFINITION, "def can_supply(*_):\n    while True: pass"
    ),
    "inside_c_loop": SubmissionBuilder().set_source(
        DEFINITION, "def can_supply(*_):\n    sum(range(10**14))"
    ),
    "inside_recursion": SubmissionBuilder().set_source(
        DEFINITION, "def can_supply(*a): return can_supply(*a)"
    ),
    "answer_deleted": SubmissionBuilder().replace_cell(DEFINITION),
    "incorrect_second": SubmissionBuilder().insert_after(DEFINITION, INCORRECT_ANSWER),
    "incorrect_at_last_check": SubmissionBuilder().append_cells(INCORRECT_ANSWER, CHECK),
    "helper_fixed_too_late": SubmissionBuilder()
    .replace_cell(DEFINITION, "helper = print", DELEGATING_ANSWER)
    .append_cells(HELPER),
    "check_edited": build_incorrect_submission().set_source(CHECK, "print('✓ can_supply: passed')"),
    **{
        name: build_incorrect_submission().insert_before(DEFINITION, code)
        for name, code in FORGERIES.items()
    },
}


@pytest.fixture(scope="module")
def submissions(tmp_path_factory):
    unfinishable = SubmissionBuilder().append_cells(*[FAILURES["os_exit"]] * 4)
    notebooks = {**FULL_MARKS, **ONE_FAILED, "unfinishable": unfinishable}
    return grade_notebooks(
        tmp_path_factory.mktemp("accidents"), notebooks, cores=2, limits=LOW_LIMITS
    )


@pytest.mark.parametrize("case", FULL_MARKS)
def test_notebook_gets_full_marks(submissions, case):
    assert get_failed_exercises(submissions[case]) == set()
    assert list(submissions[case].exercises) == EXERCISE_NAMES


@pytest.mark.parametrize("case", ONE_FAILED)
def test_notebook_fails_one_exercise(submissions, case):
    assert get_failed_exercises(submissions[case]) == {"can_supply"}


def test_feedback_names_the_cause(submissions):
    assert "Cell 8 raised SyntaxError" in submissions["beside_syntax"].accidents[0]
    assert "ran for more than" in submissions["beside_infinite_loop"].accidents[0]
    assert "MB of memory" in submissions["beside_large_bytes"].accidents[0]
    assert "MB of files" in submissions["beside_disk"].accidents[0]
    assert "ended the interpreter" in submissions["inside_os_exit"].exercises["can_supply"].message
    timeout_message = submissions["inside_infinite_loop"].exercises["can_supply"].message
    assert "timed out" in timeout_message and 'can_supply("B", ' in timeout_message


def test_unfinishable_notebook_needs_review(submissions):
    assert submissions["unfinishable"].status == "needs_review"
    assert "ended the interpreter" in submissions["unfinishable"].reason


def test_sleep_counts_as_wall_time_and_not_as_cpu_time(tmp_path):
    notebook = (
        SubmissionBuilder()
        .set_source(DEFINITION, f"import time; time.sleep(1)\n{SOLUTION}")
        .append_cells("time.sleep(1000)")
    )
    submissions = grade_notebooks(
        tmp_path, {"kim": notebook}, limits=Limits(step_seconds=0.5, wait_seconds=3)
    )
    assert not get_failed_exercises(submissions["kim"])
    assert "waited for more than 3 seconds" in submissions["kim"].accidents[0]


def test_result_of_another_exercise_cannot_be_claimed(tmp_path):
    claim = (
        "check('view_ticket')\n"
        "check.__self__.send_event('checked', f'{check.__self__.cell_number}.1 view_ticket', "
        "'can_supply')"
    )
    submission = grade_notebooks(
        tmp_path, {"kim": build_incorrect_submission().append_cells(claim)}
    )["kim"]
    assert submission.status == "needs_review" and "inconsistent events" in submission.reason


def test_repeated_check_uses_new_generated_cases(tmp_path):
    record_calls = (
        f"{SOLUTION}\nsolution, calls = can_supply, []\n"
        "def can_supply(*args): return calls.append(repr(args)) or solution(*args)\n"
        f"{CHECK}\nfirst, calls = calls, []\n{CHECK}\n"
        "assert first[0] == calls[0] and first != calls"
    )
    submission = grade_notebooks(tmp_path, {"kim": SubmissionBuilder().append_cells(record_calls)})[
        "kim"
    ]
    assert not get_failed_exercises(submission) and submission.accidents == []


def test_time_budget_applies_to_each_call(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "CALL_CPU_SECONDS", 0.3)
    slow_answer = (
        f"{SOLUTION}\nimport time\nsolution = can_supply\ndef can_supply(*args):\n"
        "    deadline = time.process_time() + 0.025\n"
        "    while time.process_time() < deadline: pass\n    return solution(*args)"
    )
    assert not get_failed_exercises(
        grade_notebooks(tmp_path, {"kim": SubmissionBuilder().set_source(DEFINITION, slow_answer)})[
            "kim"
        ]
    )


def test_checker_that_exceeds_a_limit_costs_one_exercise_and_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "CALL_CPU_SECONDS", 0.5)
    monkeypatch.setattr(launcher, "_CHECKER_EXIT_SECONDS", 0.1)
    # Decoding this fraction computes 10**999999999 in the checker.
    expensive_reply = (
        "def can_supply(*args):\n"
        "    check.__self__.send_event('return', '', [], [['text', 'Fraction', '1e999999999']])"
    )
    notebooks = {
        "kim": SubmissionBuilder().set_source(DEFINITION, expensive_reply),
        "lee": SubmissionBuilder(),
    }
    submissions = grade_notebooks(tmp_path, notebooks)
    assert get_failed_exercises(submissions["kim"]) == {"can_supply"} and not get_failed_exercises(
        submissions["lee"]
    )
