"""The replay transport, driven by the real `openai` and `anthropic` clients."""

import logging
import re
import socket

import anthropic
import httpx2
import openai
import pytest

from tests.support.notebooks import ROOT
from toolcourse import notebooks
from toolkit import Reply, ToolCall
from toolkit.models import ScriptedModel
from toolkit.worlds.replay import build_client_options

SCHEMA = {"type": "object", "properties": {"sku": {"type": "string"}}}
QUESTION = {"role": "user", "content": "Any mugs?"}
CALL = ToolCall("get_stock", {"sku": "B"})
SCRIPT = ScriptedModel(
    [Reply("Checking.", [CALL, CALL]), CALL, lambda messages: f"Stock: {messages[-1].text}"]
)
BAD_REQUEST_ERRORS = (anthropic.BadRequestError, openai.BadRequestError)
SECRET = "sk-dummy-from-the-environment"


class MessagesApi:
    client_class, response_class = anthropic.Anthropic, anthropic.types.Message
    tool = frozendict(name="get_stock", input_schema=SCHEMA)
    missing_text, unexpected_text = "without `tool_result` blocks", "unexpected `tool_use_id`"

    def send_request(self, client, history, **options):
        return client.messages.create(model="any", max_tokens=99, messages=history, **options)

    def parse_response(self, response):
        call_ids = [block.id for block in response.content if block.type == "tool_use"]
        text = "".join(block.text for block in response.content if block.type == "text")
        return [response.to_param()], call_ids, text, response.stop_reason == "max_tokens"

    def build_results(self, call_ids, value="7"):
        blocks = [{"type": "tool_result", "tool_use_id": i, "content": value} for i in call_ids]
        return [{"role": "user", "content": blocks}]


class ResponsesApi:
    client_class, response_class = openai.OpenAI, openai.types.responses.Response
    tool = frozendict(type="function", name="get_stock", parameters=SCHEMA)
    missing_text, unexpected_text = "No tool output found", "No tool call found"

    def send_request(self, client, history, **options):
        return client.responses.create(model="any", input=history, **options)

    def parse_response(self, response):
        call_ids = [item.call_id for item in response.output if item.type == "function_call"]
        return response.output, call_ids, response.output_text, response.status == "incomplete"

    def build_results(self, call_ids, value="7"):
        return [{"type": "function_call_output", "call_id": i, "output": value} for i in call_ids]


class ChatApi:
    client_class, response_class = openai.OpenAI, openai.types.chat.ChatCompletion
    tool = frozendict(type="function", function={"name": "get_stock", "parameters": SCHEMA})
    missing_text, unexpected_text = "must be followed by tool messages", "not found in"

    def send_request(self, client, history, **options):
        return client.chat.completions.create(model="any", messages=history, **options)

    def parse_response(self, response):
        (choice,) = response.choices
        call_ids = [call.id for call in choice.message.tool_calls or ()]
        return [choice.message], call_ids, choice.message.content, choice.finish_reason == "length"

    def build_results(self, call_ids, value="7"):
        return [{"role": "tool", "tool_call_id": i, "content": value} for i in call_ids]


APIS = [MessagesApi(), ResponsesApi(), ChatApi()]


@pytest.fixture(params=APIS, ids=lambda api: type(api).__name__)
def api(request):
    return request.param


@pytest.fixture(autouse=True)
def forbid_sockets(monkeypatch):
    def fail_test(*args, **kwargs):
        pytest.fail("The client used the network.")

    monkeypatch.setattr(socket.socket, "__init__", fail_test)
    monkeypatch.setattr(socket, "getaddrinfo", fail_test)


def create_client(api, script=SCRIPT):
    return api.client_class(**build_client_options(script))


def request_turn(api, client, history):
    response = api.send_request(client, history, tools=[dict(api.tool)])
    assert api.response_class.model_validate(response.to_dict()).model == "scripted"
    return api.parse_response(response)


def run_loop(api, client):
    history = [QUESTION]
    while True:
        items, call_ids, text, _ = request_turn(api, client, history)
        if not call_ids:
            return text
        history += [*items, *api.build_results(reversed(call_ids))]


def test_loop_finishes_and_can_run_again(api):
    client = create_client(api)
    assert [run_loop(api, client), run_loop(api, client)] == ["Stock: 7", "Stock: 7"]


def test_environment_key_is_not_sent_or_logged(api, monkeypatch, caplog, capsys):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, SECRET)
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, "https://gateway.example")
    monkeypatch.setenv("TOOLCOURSE_MODEL", "anthropic:any")
    caplog.set_level(logging.DEBUG)
    options, requests = build_client_options(SCRIPT), []
    options["http_client"].event_hooks = {"request": [requests.append]}

    assert run_loop(api, api.client_class(**options)) == "Stock: 7"

    assert [request.url.host for request in requests] == ["replay.invalid"] * 3
    sent = [(request.url, request.headers.raw, request.content) for request in requests]
    assert SECRET not in repr([sent, options, caplog.text, capsys.readouterr()])


def test_hosted_client_uses_the_official_url_and_the_environment_key(api, monkeypatch):
    provider = "anthropic" if isinstance(api, MessagesApi) else "openai"
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", SECRET)
    monkeypatch.delenv(f"{provider.upper()}_BASE_URL", raising=False)
    requests = []

    def record_request(request):
        requests.append(request)
        return httpx2.Response(400, json={})

    http_client = httpx2.Client(transport=httpx2.MockTransport(record_request))
    client = api.client_class(**build_client_options(SCRIPT, hosted=True), http_client=http_client)
    with pytest.raises(BAD_REQUEST_ERRORS):
        api.send_request(client, [QUESTION])
    assert requests[0].url.host == f"api.{provider}.com"
    assert requests[0].headers["authorization"] == f"Bearer {SECRET}"


def test_rejects_arguments_of_an_invalid_type_without_showing_them():
    with pytest.raises(TypeError, match=r"hosted must be True or False, got str\.$"):
        build_client_options(SCRIPT, hosted=SECRET)
    with pytest.raises(TypeError, match="script must be a ScriptedModel, got list"):
        build_client_options(["Hello."])


def test_rejects_unpaired_calls_and_results(api):
    client = create_client(api)
    items, call_ids, _, _ = request_turn(api, client, [QUESTION])
    cases = [
        ([*items, QUESTION], api.missing_text),
        ([*items, *api.build_results(call_ids[:1])], f"{api.missing_text}.*{call_ids[1]}"),
        ([*items, *api.build_results([call_ids[0], "other"])], api.unexpected_text),
        ([*items, *api.build_results(call_ids * 2)], api.unexpected_text),
        (api.build_results(call_ids), api.unexpected_text),
        ([*items, *api.build_results(call_ids, {"stock": 7})], "expected str or list, got dict"),
        ([*items, *api.build_results(call_ids, [7])], "expected dict, got int"),
        ([*items, *api.build_results([None])], "_id: Field required"),
    ]
    for history, expected_text in cases:
        with pytest.raises(BAD_REQUEST_ERRORS, match=expected_text):
            request_turn(api, client, [QUESTION, *history])


def test_only_responses_api_accepts_text_between_call_and_result(api):
    client = create_client(api)
    items, call_ids, _, _ = request_turn(api, client, [QUESTION])
    history = [QUESTION, *items, QUESTION, *api.build_results(call_ids)]
    if isinstance(api, ResponsesApi):
        assert request_turn(api, client, history)[1] == ["call_2"]
    else:
        with pytest.raises(BAD_REQUEST_ERRORS, match=api.missing_text):
            request_turn(api, client, history)


@pytest.mark.parametrize("other_api", APIS, ids=lambda api: type(api).__name__)
def test_rejects_the_formats_of_other_apis(api, other_api):
    client = create_client(api)
    items, call_ids, _, _ = request_turn(api, client, [QUESTION])
    history = [QUESTION, *items, *other_api.build_results(call_ids)]
    if api is other_api:
        assert request_turn(api, client, history)[1] == ["call_2"]
        return
    with pytest.raises(BAD_REQUEST_ERRORS, match=r"tools\.0\.\w+: Field required"):
        api.send_request(client, [QUESTION], tools=[dict(other_api.tool)])
    with pytest.raises(BAD_REQUEST_ERRORS, match=r"(messages|input)\.\d"):
        request_turn(api, client, history)


def test_reports_truncation(api):
    client = create_client(api, ScriptedModel([Reply("We have", cut_off=True)]))
    assert request_turn(api, client, [QUESTION])[1:] == ([], "We have", True)


def test_reports_requests_that_the_script_cannot_serve(api):
    with pytest.raises(BAD_REQUEST_ERRORS, match="The script has no turn 1"):
        request_turn(api, create_client(api, ScriptedModel([])), [QUESTION])
    client = create_client(api)
    with pytest.raises(BAD_REQUEST_ERRORS, match="`tools` is empty"):
        api.send_request(client, [QUESTION])
    with pytest.raises(BAD_REQUEST_ERRORS, match="does not support `stream`"):
        api.send_request(client, [QUESTION], stream=True)
    with pytest.raises(BAD_REQUEST_ERRORS, match="at least one message"):
        api.send_request(client, [])
    with pytest.raises(BAD_REQUEST_ERRORS, match="serves only POST"):
        client.models.list()


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_lessons_create_only_replay_clients(path):
    sources = [cell.source for cell in notebooks.list_code_cells(notebooks.read_notebook(path))]
    for source in sources:
        assert "hosted=True" not in source
        for arguments in re.findall(r"\b(?:Anthropic|OpenAI)\(\s*(.*)", source):
            assert arguments.startswith("**build_client_options(")
