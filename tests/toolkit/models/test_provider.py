"""The four adapters, through the real SDK clients, against the fake provider server."""

import asyncio
import json
import re
import subprocess
import sys
from itertools import product

import pytest
from starlette.responses import JSONResponse

from tests.support.fake_provider import REASONING_ITEMS, SIGNATURE
from toolkit import Agent, Dispatcher, Message, ModelError, Run, Tool, ToolCall, ToolSpec, Usage
from toolkit.models import ProviderModel, ScriptedModel
from toolkit.models.portable import Names
from toolkit.models.provider import FORMATS
from toolkit.models.wire import gemini
from toolkit.worlds.cafe import KIM, Cafe

for_each_api = pytest.mark.parametrize("api", FORMATS)
for_each_stream_mode = pytest.mark.parametrize(
    "stream", [False, True], ids=["unstreamed", "streamed"]
)
STOCK = [("c1", "get_stock", {"sku": "B"}), ("c2", "get_stock", {"sku": 7})]


def create_agent(server, api, tools=None, **options):
    model = ProviderModel(api, "m", base_url=server.url, **options)
    return Agent(model, Dispatcher(tools or Cafe().tools()), instructions="Be brief.")


def run_agent(server, api, tools=None, **options):
    return asyncio.run(create_agent(server, api, tools, **options).run("How many?", KIM))


def build_expected_history(api, success_text, error_text):
    arguments = ['{"sku": "B"}', '{"sku": 7}']
    if api == "chat":
        calls = [
            {"id": f"c{n}", "type": "function", "function": {"name": "get_stock", "arguments": a}}
            for n, a in enumerate(arguments, 1)
        ]
        return [
            {"role": "assistant", "content": "Café", "tool_calls": calls},
            {"role": "tool", "tool_call_id": "c1", "content": success_text},
            {"role": "tool", "tool_call_id": "c2", "content": error_text},
        ]
    if api == "responses":
        part = {"type": "output_text", "text": "Café", "annotations": []}
        return [
            REASONING_ITEMS[api],
            {"type": "message", "role": "assistant", "phase": "commentary", "content": [part]},
            *(
                {"type": "function_call", "call_id": f"c{n}", "name": "get_stock", "arguments": a}
                for n, a in enumerate(arguments, 1)
            ),
            {"type": "function_call_output", "call_id": "c1", "output": success_text},
            {"type": "function_call_output", "call_id": "c2", "output": error_text},
        ]
    if api == "anthropic":
        uses = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in STOCK]
        parts = [REASONING_ITEMS[api], {"type": "text", "text": "Café"}, *uses]
        results = [
            {
                "type": "tool_result",
                "tool_use_id": "c1",
                "content": success_text,
                "is_error": False,
            },
            {"type": "tool_result", "tool_use_id": "c2", "content": error_text, "is_error": True},
        ]
        return [{"role": "assistant", "content": parts}, {"role": "user", "content": results}]
    first, second = ({"functionCall": {"id": i, "name": n, "args": a}} for i, n, a in STOCK)
    parts = [{"text": "Ca"}, {"text": "fé"}, {**first, "thoughtSignature": SIGNATURE}, second]
    results = [
        {
            "functionResponse": {
                "id": "c1",
                "name": "get_stock",
                "response": {"output": success_text},
            }
        },
        {"functionResponse": {"id": "c2", "name": "get_stock", "response": {"error": error_text}}},
    ]
    return [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]


@for_each_api
@for_each_stream_mode
def test_parallel_calls_and_provider_data_are_replayed(server, api, stream):
    server.queue_reply(api, "Café", STOCK)
    server.queue_reply(api, "Seven.")
    run = run_agent(server, api, stream=stream)
    assert (run.status, run.text) == ("finished", "Seven.")
    assert [response.status for response in run.responses] == ["ok", "invalid_arguments"]
    body = server.bodies[1]
    history = body.get("messages") or body.get("input") or body["contents"]
    expected = build_expected_history(api, *(response.text for response in run.responses))
    assert history[-len(expected) :] == expected
    assert "Be brief." in json.dumps(body)


@for_each_api
@for_each_stream_mode
def test_truncated_call_with_valid_arguments_does_not_run(server, api, stream):
    server.queue_reply(api, calls=STOCK[:1], truncated=True)
    server.queue_reply(api, "Sorry.")
    [response] = run_agent(server, api, stream=stream).responses
    assert response.status == "invalid_arguments"
    assert "cut off" in response.message


@for_each_stream_mode
@pytest.mark.parametrize(("token_count", "status"), [(49, "ok"), (50, "invalid_arguments")])
def test_response_at_token_limit_is_truncated_despite_status(server, stream, token_count, status):
    server.queue_reply("responses", calls=STOCK[:1])
    server.responses[0][0]["usage"] = {"output_tokens": token_count}
    server.queue_reply("responses", "Done.")
    assert (
        run_agent(server, "responses", stream=stream, max_tokens=50).responses[0].status == status
    )


@for_each_api
def test_incomplete_stream_runs_no_call(server, api):
    server.queue_reply(api, calls=STOCK[:1], ends_early=True)
    server.queue_reply(api, "Sorry.")
    [response] = run_agent(server, api, stream=True).responses
    assert "cut off" in response.message


@for_each_api
@for_each_stream_mode
def test_empty_reply_reports_stop_reason(server, api, stream):
    server.queue_reply(api, truncated=True)
    with pytest.raises(ModelError, match=r"(?i)empty reply.*(length|max_\w*tokens)\).*larger"):
        run_agent(server, api, stream=stream)


@for_each_api
def test_imported_tool_preserves_name_schema_and_arguments(server, api):
    point = {"type": "object", "properties": {"x_pos": {"anyOf": [{"const": 1}, {"type": "null"}]}}}
    schema = {
        "type": "object",
        "properties": {"all_points": {"type": "array", "items": {"$ref": "#/$defs/a_point"}}},
        "$defs": {"a_point": point},
    }
    tool = Tool.from_schema(ToolSpec("geo.plot", "Plot.", schema), lambda **a: a, effect="read")
    sent, arguments = Names(["geo.plot"]).out("geo.plot"), {"all_points": [{"x_pos": None}]}
    server.queue_reply(api, calls=[("c1", sent, arguments)])
    server.queue_reply(api, "Done.")
    [response] = run_agent(server, api, [tool]).responses
    assert (response.call.name, response.value) == ("geo.plot", arguments)
    second_request = json.dumps(server.bodies[1])
    assert "geo.plot" not in second_request
    assert json.dumps(schema) in second_request
    assert json.dumps(arguments) in second_request.replace('\\"', '"')


@for_each_api
def test_signatures_persist_in_serialized_run(server, api):
    server.queue_reply(api, calls=[("c1", "refund_order", {"order_id": "A1", "cents": 100})])
    server.queue_reply(api, "Refunded.")
    cafe = Cafe()
    agent = create_agent(server, api, cafe.tools())
    paused = Run.from_json(asyncio.run(agent.run("Refund A1.", KIM)).to_json())
    asyncio.run(agent.resume(paused, {paused.waiting[0].id: True}))
    assert len(cafe.shop.refunds()) == 1
    assert (SIGNATURE in json.dumps(server.bodies[1])) == (api != "chat")


@for_each_api
def test_duplicate_call_ids_are_replayed_as_renamed(server, api):
    server.queue_reply(api, calls=[STOCK[0], STOCK[0]])
    server.queue_reply(api, "Seven.")
    ids = [response.call.id for response in run_agent(server, api).responses]
    assert [json.dumps(server.bodies[1]).count(f'"{id}"') for id in ids] == [2, 2]


@for_each_api
def test_foreign_history_omits_signatures_and_malformed_json(server, api):
    script = ScriptedModel([ToolCall("get_stock", '{"sku": "B'), "No."])
    history = asyncio.run(Agent(script, Dispatcher(Cafe().tools())).run("How many?")).messages
    history[1].raw = {"model": "other", api: [REASONING_ITEMS["anthropic"]]}
    server.queue_reply(api, "Seven.")
    asyncio.run(create_agent(server, api).run("Again.", history=history))
    sent = json.dumps(server.bodies[0])
    assert SIGNATURE not in sent
    assert any(f": {empty}" in sent for empty in ('"{}"', "{}"))
    assert (gemini.PLACEHOLDER_SIGNATURE in sent) == (api == "gemini")


def test_gemini_request_omits_generated_call_ids(server):
    server.queue_reply("gemini", calls=[("", "get_menu", {})])
    server.queue_reply("gemini", "Here.")
    assert run_agent(server, "gemini").responses[0].status == "ok"
    assert '"id"' not in json.dumps(server.bodies[1]["contents"])


@for_each_api
def test_request_has_options_and_token_limit_but_no_empty_tools(server, api):
    server.queue_reply(api, "Hello.")
    model = ProviderModel(api, "m", base_url=server.url, max_tokens=77, temperature=0.5)
    asyncio.run(model.reply([Message("user", "Hi.")]))
    settings = server.bodies[0].get("generationConfig", server.bodies[0])
    assert settings["temperature"] == 0.5
    assert 77 in settings.values()
    assert "tools" not in server.bodies[0]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_strict_flag_is_set_only_for_supported_schemas(server, api):
    loose = ToolSpec("loose", "", {"type": "object", "properties": {"a": {"type": "string"}}})
    model = ProviderModel(api, "m", base_url=server.url, strict=True)
    tools = model.request([], [Cafe().tools("get_stock")[0].spec, loose])["tools"]
    assert [tool.get("function", tool)["strict"] for tool in tools] == [True, False]


def test_sdks_are_imported_lazily():
    code = "import sys, toolkit.models; print({'openai', 'anthropic', 'google'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


USAGE_FIELDS = {
    "chat": {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 60},
    },
    "responses": {
        "input_tokens": 100,
        "output_tokens": 30,
        "input_tokens_details": {"cached_tokens": 60},
    },
    "anthropic": {
        "input_tokens": 15,
        "cache_creation_input_tokens": 25,
        "cache_read_input_tokens": 60,
        "output_tokens": 30,
    },
    "gemini": {
        "promptTokenCount": 100,
        "candidatesTokenCount": 10,
        "thoughtsTokenCount": 20,
        "cachedContentTokenCount": 60,
    },
}


@for_each_api
@for_each_stream_mode
def test_usage_is_normalized_or_none(server, api, stream):
    server.queue_reply(api, "Hello.")
    server.queue_reply(api, "Hello.")
    (body, events), counts = server.responses[0], USAGE_FIELDS[api]
    field = "usageMetadata" if api == "gemini" else "usage"
    body[field] = counts
    if api == "anthropic":
        events.insert(
            0, {"type": "message_start", "message": {field: counts | {"output_tokens": 1}}}
        )
        events[-1][field] = {"output_tokens": 30, "input_tokens": None}
    elif api != "responses":
        events.append({field: counts})
    model = ProviderModel(api, "m", base_url=server.url, stream=stream)
    usages = [asyncio.run(model.reply([Message("user", "Hi.")])).usage for _ in range(2)]
    assert usages == [Usage(100, 30, 60), None]
    is_usage_requested = server.bodies[0].get("stream_options") == {"include_usage": True}
    assert is_usage_requested == (api == "chat" and stream)


ALIAS = Names(["a.b"]).out("a.b")
TOOL_CHOICES = {  # for "auto", "none", "required" and "a.b"
    "chat": ["auto", "none", "required", {"type": "function", "function": {"name": ALIAS}}],
    "responses": ["auto", "none", "required", {"type": "function", "name": ALIAS}],
    "anthropic": [*({"type": t} for t in ("auto", "none", "any")), {"type": "tool", "name": ALIAS}],
    "gemini": [
        *({"mode": mode} for mode in ("AUTO", "NONE", "ANY")),
        {"mode": "ANY", "allowedFunctionNames": [ALIAS]},
    ],
}


def get_tool_choice(body):
    return body.get("tool_choice") or body["toolConfig"]["functionCallingConfig"]


@for_each_api
def test_tool_choice_is_translated(server, api):
    for choice in ["auto", "none", "required", "a.b", TOOL_CHOICES[api][-1]]:
        server.queue_reply(api, "Hello.")
        model = ProviderModel(api, "m", base_url=server.url, tool_choice=choice)
        asyncio.run(model.reply([Message("user", "Hi.")], [ToolSpec("a.b", "", {})]))
    assert [*map(get_tool_choice, server.bodies)] == [*TOOL_CHOICES[api], TOOL_CHOICES[api][-1]]


@for_each_api
def test_forced_tool_choice_is_reset_after_tool_result(server, api):
    server.queue_reply(api, calls=STOCK[:1])
    server.queue_reply(api, "Seven.")
    run_agent(server, api, tool_choice="required")
    auto, _, required, _ = TOOL_CHOICES[api]
    assert [*map(get_tool_choice, server.bodies)] == [required, auto]


def test_unknown_tool_choice_raises_before_request(server):
    with pytest.raises(ModelError, match=r"tool_choice='stock'.*get_stock"):
        run_agent(server, "chat", tool_choice="stock")
    assert not server.bodies


def test_chat_token_limit_field_depends_on_server(server):
    official = ProviderModel("chat", "m", api_key="dummy-key").request([])
    compatible = ProviderModel("chat", "m", base_url=server.url).request([])
    assert official.keys() ^ compatible.keys() == {"max_completion_tokens", "max_tokens"}
    assert compatible["max_tokens"] == 4096


def test_rejected_max_tokens_is_resent_as_max_completion_tokens(server):
    error = {"message": "Unsupported.", "code": "unsupported_parameter", "param": "max_tokens"}
    server.responses.append(JSONResponse({"error": error}, 400))
    server.queue_reply("chat", "Seven.")
    assert run_agent(server, "chat", max_tokens=9).text == "Seven."
    assert server.bodies[1]["max_completion_tokens"] == 9
    assert "max_tokens" not in server.bodies[1]


@pytest.mark.parametrize(("source", "target"), list(product(FORMATS, repeat=2)))
def test_history_is_valid_for_every_other_provider(server, source, target):
    call_ids = ["functions.get_stock:0", "x" * 41]
    server.queue_reply(source, calls=[(call_id, "get_stock", {"sku": "B"}) for call_id in call_ids])
    server.queue_reply(source, "Seven.")
    history = [*run_agent(server, source).messages, Message("user", " "), Message("assistant")]
    server.queue_reply(target, "Still seven.")
    asyncio.run(create_agent(server, target).run("Again.", history=history))
    sent = json.dumps(server.bodies[-1])
    sent_ids = re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "(?!rs_1)(.*?)"', sent)
    if source == target:
        assert sent_ids == call_ids * 2
    elif target != "gemini":
        assert sent_ids[:2] == sent_ids[2:]
        assert len(set(sent_ids)) == 2
        assert all(re.fullmatch(r"[\w-]{1,40}", call_id) for call_id in sent_ids)
    assert (SIGNATURE in sent) == (source == target != "chat")
    assert not re.search(r'"(text|content)": " ?"', sent)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("generativelanguage.googleapis.com", gemini.PLACEHOLDER_SIGNATURE),
        ("api.deepseek.com", '"reasoning_content": ""'),
    ],
)
def test_foreign_calls_get_placeholder_that_chat_host_requires(host, expected):
    history = [Message("assistant", calls=(ToolCall("f", id="1"), ToolCall("f", id="2")))]
    for url, count in [(f"https://{host}/v1", 1), ("https://llm.example/v1", 0)]:
        request = ProviderModel("chat", "m", base_url=url).request(history)  # sends nothing
        assert json.dumps(request).count(expected) == count


@for_each_api
@pytest.mark.parametrize("failure", ["empty reply", "status 503"])
def test_failure_after_write_explains_how_to_resume(server, api, failure):
    arguments = {"title": "Tasting", "date": "2026-08-05", "time": "14:00"}
    server.queue_reply(api, calls=[("c1", "register_event", arguments)])
    if failure == "empty reply":
        server.queue_reply(api)
    else:
        server.responses.append(JSONResponse({"error": {"message": "Overloaded."}}, 503))
    server.queue_reply(api, "Booked.")
    agent = create_agent(server, api, retries=0)
    with pytest.raises(ModelError, match=f"{failure}.*already called register_event") as caught:
        asyncio.run(agent.run("Book it.", KIM))
    assert "again" not in str(caught.value)
    run = asyncio.run(agent.run(None, KIM, history=Run.from_error(caught.value).messages))
    assert (run.text, run.responses) == ("Booked.", [])
