"""What crosses between a check and an answer, and what does not."""

import asyncio
import datetime as dt
import inspect
import json
import os
from collections import Counter, deque
from contextlib import closing, suppress
from decimal import Decimal
from types import SimpleNamespace
from typing import get_type_hints

import pytest
from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from tests.support.answer_server import start_answer_server
from toolcourse.grading.execution.remote_check import evaluate_remote_answer
from toolcourse.grading.execution.rpc.channel import Channel
from toolcourse.grading.execution.rpc.check_endpoint import CheckEndpoint
from toolkit import Caller, Message, NotFound, Status, Tool, ToolCall, tool
from toolkit.course import registry
from toolkit.course.attempt import IncorrectAnswerError, locate_error

CUSTOM_CHECKS = """
from toolkit.course.lesson import Lesson

lesson = Lesson("20_bank", "Bank")

class Account:
    def __init__(self):
        self.balance, self._expected = 5, 12
    def deposit(self, cents):
        self.balance += cents
    def __len__(self):
        return 3

@lesson.exercise(points=1, minutes=1, hints=("", "", ""))
def top_up(attempt):
    return Account()
"""


@pytest.fixture(scope="module")
def channel():
    with start_answer_server() as channel:
        yield channel


@pytest.fixture
def connect(channel):
    """Return a function that executes source in the other process, and returns its `answer`."""
    endpoint = CheckEndpoint(channel)

    def connect(source):
        channel.send(["source", source])
        return endpoint.request("answer")

    yield connect
    endpoint.finish()


def test_data_round_trips_with_its_type(connect):
    echo = connect("import copy; answer = copy.deepcopy")
    values = [
        *(None, True, -0.0, float("inf"), 10**5000, "\ud83d\ude00\n", b"\xff", ..., int),
        *((1, [2]), {1: {(2, 3): set("a")}}, frozenset([1]), frozendict(a=1), deque([1])),
        *(Counter("aab"), dt.date(2027, 1, 8), dt.timedelta(1, 2, 3), Decimal("0.10")),
        *(Status.OK, Caller("kim", "a"), Message("assistant", calls=(ToolCall("f", {"n": 1}),))),
    ]
    for value in values:
        copy = echo(value)
        assert copy == value and type(copy) is type(value)


def test_mutation_and_aliasing_are_preserved(connect):
    mutate = connect(
        "def answer(a, b):\n a['rows'].append(a is b); a['self'] = a; return a['rows']"
    )
    argument = {"rows": []}
    assert mutate(argument, argument) is argument["rows"]
    assert argument["rows"] == [True] and argument["self"] is argument


def test_answer_keeps_an_argument_after_returning(connect):
    log = []
    connect("answer = lambda log: lambda entry: log.append(entry)")(log)("first")
    assert log == ["first"]


def test_state_stored_in_an_argument_keeps_its_types(connect):
    count = connect(
        "from collections import defaultdict, namedtuple\nEntry = namedtuple('Entry', 'count')\n"
        "def answer(state, key):\n"
        " table = state.setdefault('table', defaultdict(lambda: Entry(0)))\n"
        " table[key] = Entry(table[key].count + 1)\n return table[key]"
    )
    state = {}
    assert [count(state, key) for key in "aab"] == [(1,), (2,), (1,)]


def test_callback_can_reenter_the_answer_and_sees_mutations(connect):
    answer = connect(
        "def answer(items, callback):\n items.append(1)\n return callback(n=len(items))"
    )
    items = []
    assert answer(items, lambda n: (n, [*items], answer(items, lambda n: n))) == (1, [1], 2)


def test_callbacks_from_several_threads(connect):
    answer = connect(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "answer = lambda f, g=None: list(ThreadPoolExecutor(4).map(f, range(12))) if g else f"
    )
    assert answer(lambda n: answer(n * n), True) == [n * n for n in range(12)]


def test_async_answer_awaits_an_async_callback_in_a_running_loop(connect):
    answer = connect(
        "import asyncio\ndef answer(f):\n asyncio.get_running_loop()\n"
        " return asyncio.gather(f(1), f(2))"
    )

    async def double(number):
        await asyncio.sleep(0.001)
        return 2 * number

    async def check():
        return await answer(double)

    assert asyncio.run(check()) == [2, 4]


def test_exception_from_a_callback_keeps_its_bases_attributes_and_identity(connect):
    class NoOrder(NotFound):
        pass

    error = NoOrder("No order A1.")
    error.order_id = "A1"

    def fail():
        raise error

    answer = connect(
        "from toolkit import NotFound\ndef answer(f):\n try: f()\n"
        " except NotFound as e: return e, str(e), e.order_id, type(e).__name__"
    )
    assert answer(fail) == (error, "No order A1.", "A1", "NoOrder")


def test_exception_from_an_answer_is_caught_by_its_class(connect):
    parse = connect("import json; answer = json.loads")
    with pytest.raises(json.JSONDecodeError, match="Expecting value"):
        parse("")
    with pytest.raises(TypeError) as caught:
        parse()
    assert "parameters" in locate_error(caught.value)


def test_class_proxy_supports_issubclass_and_validation(connect):
    model = connect("import pydantic\nclass answer(pydantic.BaseModel):\n n: int")
    assert isinstance(model, type) and issubclass(model, BaseModel)
    assert model(n=1).n == 1 and model(n=1) == model(n=1) and isinstance(model(n=1), model)
    with pytest.raises(ValidationError) as caught:
        model.model_validate_json("{}")
    assert caught.value.errors()[0]["type"] == "missing"


def test_callback_can_be_made_into_a_tool(connect):
    def search(city: str, nights: list[int]):
        """Find hotels."""

    tool = connect("from toolkit import tool; answer = tool(effect='read')")(search)
    assert isinstance(tool, Tool) and tool.spec.description == "Find hotels."
    assert tool.spec.parameters["properties"]["nights"]["type"] == "array"


def test_function_proxy_has_a_name_docstring_and_signature(connect):
    function = connect("def answer(sku: str, *, count=2):\n 'Count a product.'")
    assert (function.__name__, function.__doc__) == ("answer", "Count a product.")
    assert str(inspect.signature(function)) == "(sku: str, *, count=2)"


def test_output_is_forwarded(connect, capsys):
    connect("answer = print")("hello")
    assert capsys.readouterr().out == "hello\n"


def test_unsendable_result_raises_and_leaves_the_connection_usable(connect):
    nest = connect("def answer(n):\n x = []\n for _ in range(n): x = [x]\n return x")
    with pytest.raises(ValueError, match="nested too deeply"):
        nest(5000)
    assert nest(1) == [[]]


def test_expected_value_is_never_sent_for_a_comparison(connect):
    proxy = connect(
        "class A:\n operands = []\n def __eq__(s, o): return not s.operands.append(o)\nanswer = A()"
    )
    assert proxy != "expected" and proxy not in ["expected"]
    assert proxy.operands == []


def test_feedback_and_default_values_are_not_sent(connect):
    def callback(number, expected=41):
        raise IncorrectAnswerError("The result is 41.", expected="41")

    answer = connect(
        "import inspect\ndef answer(f):\n try: f(1)\n"
        " except Exception as e: return repr((e, vars(e), inspect.signature(f)))"
    )
    assert "41" not in answer(callback)


# Sends requests directly, as a submission that ignores the proxies' own restrictions would.
SEND_REQUEST = """
import inspect
def answer(callback, *request):
    return inspect.getclosurevars(callback).nonlocals["request"](*request)
"""


def test_objects_of_a_check_expose_no_attributes(connect):
    send = connect(SEND_REQUEST)
    service = SimpleNamespace(calls=[])
    targets = [
        (test_output_is_forwarded, "__globals__"),
        (service.calls.append, "__self__"),
        ((item for item in ()), "gi_frame"),
        (os, "getcwd"),
        (registry.find_lesson("03_dispatch"), "exercises"),
    ]
    for target, name in targets:
        for request in (("getattr", target, name), ("setattr", target, name, None)):
            with pytest.raises(AttributeError, match="no public attribute"):
                send(print, *request)
    for request in (("getattr", "text", "format"), ("call", int, 0), ("define", "x = 1", "x")):
        with pytest.raises(TypeError, match="not an object of the check"):
            send(print, *request)


def test_instructors_object_exposes_only_public_attributes(connect):
    account = registry.add_checks(CUSTOM_CHECKS).exercises["top_up"].check(None)
    send, top_up = connect(
        SEND_REQUEST + "answer = answer, lambda a: (a.deposit(2), a.balance, len(a))"
    )
    assert top_up(account) == (None, 7, 3)
    for name in ("_expected", "__dict__", "__class__", "__init__"):
        with pytest.raises(AttributeError, match="no public attribute"):
            send(print, "getattr", account, name)


def test_mutated_arguments_are_restored_after_the_check(channel):
    constant = {"sizes": [1]}
    exercise = SimpleNamespace(name="f", check=lambda attempt: attempt(constant).expect(1, ""))
    channel.send(["source", "answer = lambda d: d.pop('sizes').pop()"])
    assert evaluate_remote_answer(exercise, channel, 0, lambda: None).state == "passed"
    assert constant == {"sizes": [1]}


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"not JSON",
        b'["result", "passed"]',
        b'["return", "", [], []]',
        b'["raise", "", [], ["text"]]',
        b'["return", "", [[99, []]], [1]]',
        b'["return", "", [], [["export", 0]]]',
        b'["return", "", [], [["record", "subprocess", "Popen", []]]]',
        b'["return", "", [], [["text", "Path", "/"]]]',
        b'["return", "", [], [' + b'["list",[' * 2000 + b"]]" * 2001,
    ],
    ids=range(10),
)
def test_malformed_reply_fails_even_a_check_that_asserts_nothing(tmp_path, line):
    (tmp_path / "replies").write_bytes(line + b"\n")
    exercise = SimpleNamespace(name="f", check=lambda attempt: None)
    fds = os.open(tmp_path / "replies", os.O_RDONLY), os.open(os.devnull, os.O_WRONLY)
    with closing(Channel(*fds)) as channel:
        result = evaluate_remote_answer(exercise, channel, 0, lambda: None)
    assert (result.state, result.feedback_id) == ("not yet", "aborted")


@pytest.mark.parametrize(
    "read_hints",
    [
        get_type_hints,
        lambda function: inspect.get_annotations(function, eval_str=True),
        lambda function: TypeAdapter(inspect.signature(function).parameters["sku"].annotation),
        tool(effect="read"),
    ],
    ids=["get_type_hints", "get_annotations", "signature", "tool"],
)
def test_string_annotation_is_never_evaluated_by_the_check(connect, tmp_path, read_hints):
    annotation = f"open({str(tmp_path / 'marker')!r}, 'w').close() or str"
    function = connect(f"def answer(sku: {annotation!r}, count: int):\n 'Count a product.'")
    with suppress(TypeError, PydanticUserError):
        read_hints(function)
    assert not (tmp_path / "marker").exists()
    assert function.__annotations__["count"] is int
    assert repr(function.__annotations__["sku"]) == repr(annotation)


def test_stop_iteration_from_a_proxy_does_not_end_a_loop_of_the_check(connect):
    proxy = connect(
        "class A:\n values = iter([1])\n def __bool__(self): raise StopIteration\nanswer = A()"
    )
    with pytest.raises(RuntimeError, match="StopIteration"):
        all(map(bool, [proxy, False]))
    assert list(proxy.values) == [1]


# Its second entry counts the calls of `repr`, which a check makes only if it reaches that entry.
COUNT_REPR_CALLS = """
import builtins
builtins.repr_count = 0
class Entry:
    def __repr__(self):
        builtins.repr_count += 1
        return "entry"
answer = {{"first": {choice!r}, "second": Entry()}}
"""


def test_data_answer_cannot_observe_which_entry_failed(channel):
    key = {"first": ("a", "Incorrect."), "second": ("a", "Incorrect.")}
    exercise = SimpleNamespace(name="f", check=lambda attempt: attempt.choices(["a", "b"], key))
    repr_counts = []
    for choice in "ab":
        channel.send(["source", COUNT_REPR_CALLS.format(choice=choice)])
        assert evaluate_remote_answer(exercise, channel, 0, lambda: None).state == "not yet"
        channel.send(["source", "answer = repr_count"])
        endpoint = CheckEndpoint(channel)
        repr_counts.append(endpoint.request("answer"))
        endpoint.finish()
    assert repr_counts[0] == repr_counts[1]
