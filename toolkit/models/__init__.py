"""Models for an agent. Each implements `async def reply(messages, specs)`."""

lazy from toolkit.models.keyword import KeywordModel
lazy from toolkit.models.provider import ProviderModel
lazy from toolkit.models.recording import RecordedModel, Recorder
lazy from toolkit.models.scripted import ScriptedModel
lazy from toolkit.models.selection import chosen_model

__all__ = [
    "KeywordModel",
    "ProviderModel",
    "RecordedModel",
    "Recorder",
    "ScriptedModel",
    "chosen_model",
]
