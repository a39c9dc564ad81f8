import asyncio
import re
import traceback

import pytest
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse

from toolkit import Agent, Dispatcher, Message, ModelError
from toolkit.models import ProviderModel, endpoint
from toolkit.models.provider import FORMATS
from toolkit.protocols.loopback import Loopback

for_each_api = pytest.mark.parametrize("api", FORMATS)
KEY = "dummy-key-0123456789"


def request_reply(api, **options):
    model = ProviderModel(api, "m", retries=0, **options)
    return asyncio.run(model.reply([Message("user", "Hi.")]))


@for_each_api
def test_missing_key_error_names_environment_variable(server, api):
    with pytest.raises(ModelError, match=f"Set {endpoint.SERVICES[api].key_variables[-1]}"):
        request_reply(api)
    assert not server.bodies


@for_each_api
def test_provider_key_is_sent_but_not_stored(server, api, monkeypatch):
    monkeypatch.setenv(endpoint.SERVICES[api].key_variables[-1], f" {KEY}\n")
    server.queue_reply(api, "Hello.")
    model = ProviderModel(api, "m")
    run = asyncio.run(Agent(model, Dispatcher([])).run("Hi."))
    assert KEY in str(server.headers[0])
    assert KEY not in f"{model!r} {vars(model)} {run.to_json()} {run.trace!r} {server.bodies}"


@for_each_api
@pytest.mark.parametrize("custom_key", [None, "own-key"])
def test_custom_server_receives_only_explicit_key(server, api, custom_key, monkeypatch):
    for name in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    for name in endpoint.SERVICES[api].key_variables:
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"Authorization: Bearer {KEY}\nX-Gateway: {KEY}")
    server.queue_reply(api, "Hello.")
    request_reply(api, base_url=server.url, api_key=custom_key)
    assert KEY not in str(server.headers)
    assert ("own-key" in str(server.headers)) == bool(custom_key)


@for_each_api
def test_key_is_not_sent_when_base_url_variable_is_set(server, api, monkeypatch):
    service = endpoint.SERVICES[api]
    monkeypatch.setenv(service.key_variables[0], KEY)
    monkeypatch.setenv(service.url_variable, f"{server.url}/gateway")
    with pytest.raises(ModelError, match=f"unset {service.url_variable}"):
        request_reply(api)
    assert not server.bodies


@for_each_api
@pytest.mark.parametrize(
    ("status", "expected_text"),
    [
        (400, "Correct"),
        (401, "Check the API key"),
        (402, "billing"),
        (403, "permissions"),
        (404, "name 'm'"),
        (429, "wait"),
        (503, "still starting"),
    ],
)
def test_http_error_reports_status_reason_and_remedy_without_key(
    server, api, status, expected_text
):
    server.responses.append(JSONResponse({"error": {"message": f"Bad: {KEY}"}}, status))
    with pytest.raises(ModelError, match=f"status {status}: Bad: .*{expected_text}") as caught:
        request_reply(api, base_url=server.url, api_key=KEY)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@for_each_api
def test_redirect_is_not_followed(server, api):
    server.responses.append(RedirectResponse(f"{server.url}/elsewhere"))
    with pytest.raises(ModelError, match="Redirects are not followed"):
        request_reply(api, base_url=server.url, api_key=KEY)
    assert len(server.bodies) == 1


@for_each_api
def test_connection_error_names_server_command(server, api):
    # The port is reserved, so no other server can bind it, but nothing listens.
    with Loopback() as reserved, pytest.raises(ModelError, match="toolcourse model"):
        request_reply(api, base_url=reserved.url)


@for_each_api
def test_html_response_raises_model_error(server, api):
    server.responses.append(HTMLResponse("<h1>Sign in</h1>"))
    with pytest.raises(ModelError, match="implements this API"):
        request_reply(api, base_url=server.url)


@for_each_api
def test_slow_server_times_out(server, api):
    async def respond_slowly():
        await asyncio.sleep(0.5)
        return JSONResponse({})

    server.responses.append(respond_slowly)
    with pytest.raises(ModelError, match="larger timeout"):
        request_reply(api, base_url=server.url, timeout=0.1)


@pytest.mark.parametrize(
    ("url", "key", "expected_text"),
    [
        (f"https://me:{KEY}@llm.example", None, "no password"),
        (f"https://llm.example?key={KEY}", None, "no password"),
        ("localhost:11434", None, "like http://"),
        ("", None, "like http://"),
        ("http://llm.example", KEY, "unencrypted"),
        ("https://llm.example", f'"{KEY}"', "Copy it again"),
    ],
)
def test_invalid_url_or_key_is_rejected_before_request(url, key, expected_text):
    with pytest.raises(ModelError, match=expected_text) as caught:
        endpoint.resolve_endpoint("chat", url, key)
    assert KEY not in str(caught.value)


REASON = "Credits are exhausted"


@for_each_api
@pytest.mark.parametrize(
    ("http_status", "payload", "expected_status"),
    [
        (402, {"error": REASON}, 402),
        (403, {"detail": REASON}, 403),
        (429, [{"error": {"message": REASON}}], 429),
        (429, {"error": {"message": "Upstream error", "metadata": {"raw": REASON}}}, 429),
        (200, {"error": {"code": 429, "message": REASON}}, 429),
    ],
)
def test_error_body_variants_report_reason(server, api, http_status, payload, expected_status):
    server.responses.append(JSONResponse(payload, http_status))
    with pytest.raises(ModelError, match=f"status {expected_status}: .*{REASON}"):
        request_reply(api, base_url=server.url)


@pytest.mark.parametrize(
    ("api", "event"),
    [
        ("chat", {"error": {"message": REASON}}),
        ("chat", {"choices": [{"finish_reason": "error", "error": {"message": REASON}}]}),
        ("responses", {"type": "error", "code": "insufficient_quota", "message": REASON}),
        ("responses", {"type": "response.failed", "response": {"error": {"message": REASON}}}),
        ("anthropic", {"type": "error", "error": {"type": "billing_error", "message": REASON}}),
        ("gemini", {"error": {"code": 429, "message": REASON}}),
    ],
)
def test_error_event_after_partial_stream_reports_reason(server, api, event):
    server.queue_reply(api, "Partial", ends_early=True)
    server.responses[0][1].append(event)
    with pytest.raises(ModelError, match=f"returned (an error|status 429): {REASON}"):
        request_reply(api, base_url=server.url, stream=True)


@pytest.mark.parametrize("echo", ["dum*****6789", "...6789", KEY[:14], f"Bearer={KEY}"])
def test_partial_key_in_authentication_error_is_masked(server, echo):
    server.responses.append(JSONResponse({"error": {"message": f"Expired: {echo} key"}}, 401))
    with pytest.raises(ModelError, match=r"Expired: .* key") as caught:
        request_reply("chat", base_url=server.url, api_key=KEY)
    assert not re.search("dum|6789", str(caught.value).removeprefix(server.url))
