"""Adapt a toolkit model to Pydantic AI's model interface. Only text content is supported."""

from collections.abc import Iterator, Sequence

import pydantic_ai as ai
from pydantic_ai.models.function import AgentInfo, FunctionModel

from toolkit import Message, Model, ModelError, Status, ToolCall, ToolSpec, Usage
from toolkit.core import format_arguments

_STATUSES = {"success": Status.OK, "denied": Status.DECLINED}


def for_pydantic_ai(model: Model) -> FunctionModel:
    """Return `model` as a Pydantic AI model, which raises ModelError for a truncated reply."""

    async def generate_response(
        history: list[ai.ModelMessage], info: AgentInfo
    ) -> ai.ModelResponse:
        specs = [
            ToolSpec(tool.name, tool.description or "", tool.parameters_json_schema)
            for tool in info.function_tools
        ]
        system = [Message("system", info.instructions)] if info.instructions else []
        reply = await model.reply([*system, *_convert_messages(history)], specs)
        if reply.cut_off:
            raise ModelError("The reply was truncated (cut_off=True), so none of its calls ran.")
        calls = [
            ai.ToolCallPart(call.name, format_arguments(call), call.id) for call in reply.calls
        ]
        usage = reply.usage or Usage()
        return ai.ModelResponse(
            [ai.TextPart(reply.text), *calls] if reply.text else calls,
            usage=ai.RequestUsage(
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
                cache_read_tokens=usage.cached_input_tokens,
            ),
            provider_details={"raw": reply.raw},  # signatures that the next request must include
        )

    return FunctionModel(generate_response)


def _convert_messages(history: Sequence[ai.ModelMessage]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, ai.ModelResponse):
            calls = (
                ToolCall(call.tool_name, call.args_as_json_str(), call.tool_call_id)
                for call in message.tool_calls
            )
            raw = (message.provider_details or {}).get("raw")
            yield Message("assistant", message.text or "", tuple(calls), raw)
            continue
        for part in message.parts:
            if isinstance(part, ai.SystemPromptPart):
                yield Message("system", part.content)
            elif isinstance(part, ai.UserPromptPart):
                yield Message("user", str(part.content))
            elif isinstance(part, ai.ToolReturnPart):
                status, text = _STATUSES.get(part.outcome, Status.ERROR), part.model_response_str()
                yield Message(
                    "tool", text, call_id=part.tool_call_id, name=part.tool_name, status=status
                )
