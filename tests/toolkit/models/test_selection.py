import asyncio
import os

import pytest

from toolkit import Message, ModelError
from toolkit.models import ScriptedModel, chosen_model, local

DEFAULT = ScriptedModel(["Scripted."])


def test_model_variable_is_off_in_tests():
    assert os.environ["TOOLCOURSE_MODEL"] == "off"


@pytest.mark.parametrize("setting", ["", " ", "off", "OFF", '""'])
def test_empty_or_off_setting_returns_default(setting, monkeypatch, capsys):
    monkeypatch.setenv("TOOLCOURSE_MODEL", setting)
    assert chosen_model(DEFAULT) is DEFAULT
    assert capsys.readouterr().out == ""


def test_nbgrader_ignores_the_setting(monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_MODEL", "local")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert chosen_model(DEFAULT) is DEFAULT


@pytest.mark.parametrize("form", ["chat:org/m:8b@{}/v1", '"Chat: org/m:8b @ {}/v1/"'])
def test_setting_selects_custom_server_and_key(server, form, monkeypatch, capsys):
    monkeypatch.setenv("TOOLCOURSE_MODEL", form.format(server.url))
    monkeypatch.setenv("TOOLCOURSE_API_KEY", "dummy-key")
    server.queue_reply("chat", "Live.")
    assert asyncio.run(chosen_model(DEFAULT).reply([Message("user", "Hi.")], [])).text == "Live."
    assert server.bodies[0]["model"] == "org/m:8b"
    assert server.headers[0]["authorization"] == "Bearer dummy-key"
    notice = capsys.readouterr().out
    assert "org/m:8b" in notice
    assert "dummy-key" not in notice


def test_custom_key_is_not_sent_to_provider_or_local_model(server, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_API_KEY", "dummy-key")
    monkeypatch.setenv("TOOLCOURSE_MODEL", "anthropic:m")
    with pytest.raises(ModelError, match="ANTHROPIC_API_KEY"):
        chosen_model(DEFAULT)
    monkeypatch.setenv("TOOLCOURSE_MODEL", "local")
    endpoint = chosen_model(DEFAULT).client.endpoint
    assert (endpoint.url, endpoint.key.get_secret_value()) == (f"{local.URL}/v1", "")


@pytest.mark.parametrize(
    "setting",
    ["dummy-key", "ollama:m", "chat:", "chat:m@localhost:1", "chat:http://localhost:1", "chat:a b"],
)
def test_malformed_setting_raises_without_echoing_value(server, setting, monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_MODEL", setting)
    with pytest.raises(ModelError, match="API:MODEL@URL") as caught:
        chosen_model(DEFAULT)
    assert setting not in str(caught.value)
