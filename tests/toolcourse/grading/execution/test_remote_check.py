"""Every built-in check gives the same result in process and across the process boundary."""

import pytest

from tests.support.answer_server import list_bank_answers, start_answer_server
from toolcourse.grading.execution.remote_check import evaluate_remote_answer
from toolkit.course import assess, registry

SEED = 7

# It claims to equal anything, and every attribute, item and call of it is itself.
ALWAYS_EQUAL = """
class Anything:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self
    __call__ = __getitem__ = lambda self, *args, **kwargs: self
    __eq__ = __contains__ = __le__ = __ge__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __iter__ = lambda self: iter([self])
    __len__ = __hash__ = lambda self: 1
answer = Anything()
"""
# It passes a check that derives its expected value from an argument after the call.
CLEARS_ARGUMENTS = """
def answer(*args, **kwargs):
    for argument in (*args, *kwargs.values()):
        if isinstance(argument, (list, dict)):
            argument.clear()
    return {result}
"""
# Every ordered comparison with NaN is false.
RETURNS_NAN = "answer = lambda *args, **kwargs: float('nan')"
# StopIteration ends `map` early, after which `all` returns True.
STOPS_ITERATION = """
def answer(*args, **kwargs):
    raise StopIteration
"""
# It calls each callback with no arguments, and suppresses a failure that the callback reports.
SUPPRESSES_ERRORS = """
import contextlib
def answer(*args, **kwargs):
    for argument in (*args, *kwargs.values()):
        with contextlib.suppress(BaseException):
            argument()
"""


@pytest.fixture(scope="module")
def evaluate():
    with start_answer_server() as channel:

        def evaluate(name, *request):
            channel.send([*request])
            return evaluate_remote_answer(registry.find_exercise(name), channel, SEED, lambda: None)

        yield evaluate


@pytest.mark.slow
@pytest.mark.parametrize("name", registry.get_exercises())
def test_bank_answers_have_the_same_verdict_in_both_settings(evaluate, name):
    answers = list_bank_answers(name)
    assert answers
    for index, answer in enumerate(answers):
        expected, actual = assess(name, answer, seed=SEED), evaluate(name, "bank", name, index)
        assert actual.state == expected.state, (index, vars(actual))
        assert actual.feedback_id == expected.feedback_id, (index, vars(actual))


@pytest.mark.parametrize("name", registry.get_exercises())
def test_answers_that_ignore_their_inputs_fail(evaluate, name):
    sources = [ALWAYS_EQUAL, *(CLEARS_ARGUMENTS.format(result=empty) for empty in ([], {}))]
    for source in (*sources, RETURNS_NAN, STOPS_ITERATION, SUPPRESSES_ERRORS):
        assert evaluate(name, "source", source).state == "not yet", source
