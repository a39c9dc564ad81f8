import ast
import json
from copy import deepcopy

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect


def build_gemini_reader(count_text=False, only_first=False, no_args=dict, allows_no_content=True):
    def read_gemini_calls(candidate):
        content = candidate.get("content", {}) if allows_no_content else candidate["content"]
        calls = []
        for index, part in enumerate(content.get("parts", ()), 1):
            if call := part.get("functionCall"):
                id = call.get("id") or f"call_{index if count_text else len(calls) + 1}"
                arguments = call.get("args") or no_args()
                calls.append({"name": call["name"], "arguments": arguments, "id": id})
        return tuple(calls[:1] if only_first else calls)

    return read_gemini_calls


add_correct("read_gemini_calls")(build_gemini_reader())
add_incorrect("read_gemini_calls", "text_part_counted")(build_gemini_reader(count_text=True))
add_incorrect("read_gemini_calls", "parallel_calls")(build_gemini_reader(only_first=True))
add_incorrect("read_gemini_calls", "missing_args")(build_gemini_reader(no_args=lambda: None))
add_incorrect("read_gemini_calls", "missing_content")(build_gemini_reader(allows_no_content=False))
add_hardcoded("read_gemini_calls")(
    lambda _: [{"id": "call_1", "name": "get_stock", "arguments": {"sku": "B"}}]
)


@add_incorrect("read_gemini_calls", "identical_calls")
def number_calls_by_search(candidate):
    parts = candidate.get("content", {}).get("parts", [])
    found = [part["functionCall"] for part in parts if "functionCall" in part]
    return [
        {
            "id": call.get("id", f"call_{found.index(call) + 1}"),
            "name": call["name"],
            "arguments": call.get("args", {}),
        }
        for call in found
    ]


def parse_arguments(text, empty="{}", expected_type=dict):
    try:
        value = json.loads(text or empty)
    except json.JSONDecodeError:
        return "invalid_arguments"
    return value if isinstance(value, expected_type) else "invalid_arguments"


def parse_as_python(text):
    try:
        value = ast.literal_eval(text or "{}")
    except SyntaxError, ValueError:
        return "invalid_arguments"
    return value if isinstance(value, dict) else "invalid_arguments"


def build_screener(truncation_test=None, parse=parse_arguments):
    def screen_reply(calls, reason):
        def is_truncated(call):
            is_whole = reason in {"stop", "tool_calls"}
            return truncation_test(call, calls, reason) if truncation_test else not is_whole

        return {
            c["id"]: "cut_off" if is_truncated(c) else parse(c["arguments"])
            for c in reversed(calls)
        }

    return screen_reply


add_correct("screen_reply")(build_screener())
add_incorrect("screen_reply", "other_finish_reason")(
    build_screener(lambda c, calls, reason: reason == "length")
)
add_incorrect("screen_reply", "stop_reason")(
    build_screener(lambda c, calls, reason: reason != "tool_calls")
)
add_incorrect("screen_reply", "truncated_earlier_call")(
    build_screener(lambda c, calls, reason: reason == "length" and c is calls[-1])
)
add_incorrect("screen_reply", "truncated_but_parses")(
    build_screener(lambda c, calls, reason: parse_arguments(c["arguments"]) == "invalid_arguments")
)
add_incorrect("screen_reply", "valid_call")(build_screener(lambda c, calls, reason: True))
add_incorrect("screen_reply", "empty_text")(
    build_screener(parse=lambda text: parse_arguments(text, empty=""))
)
add_incorrect("screen_reply", "not_an_object")(
    build_screener(parse=lambda text: parse_arguments(text, expected_type=object))
)
add_incorrect("screen_reply", "not_an_object")(
    build_screener(parse=lambda text: {} if text == "[]" else parse_arguments(text))
)
add_incorrect("screen_reply", "parsed_as_python")(build_screener(parse=parse_as_python))
add_hardcoded("screen_reply")(
    lambda calls, reason: {"c1": "cut_off" if reason == "length" else {"cents": 10}}
)


def build_turn_writer(
    kept_types=None,
    is_error=lambda status: status != "ok",
    by_call=True,
    separate_messages=False,
    is_call=lambda block: block["type"] == "tool_use",
):
    def answer_tool_uses(blocks, responses):
        ids = [block["id"] for block in blocks if is_call(block)] if by_call else responses
        results = [
            {
                "tool_use_id": id,
                "type": "tool_result",
                "is_error": is_error(responses[id][0]),
                "content": responses[id][1],
            }
            for id in ids
        ]
        content = [block for block in blocks if kept_types is None or block["type"] in kept_types]
        groups = [[result] for result in results] if separate_messages else [results]
        return {"role": "assistant", "content": content}, *(
            {"role": "user", "content": group} for group in groups
        )

    return answer_tool_uses


add_correct("answer_tool_uses")(build_turn_writer())
add_incorrect("answer_tool_uses", "other_block_type")(
    build_turn_writer(is_call=lambda block: "id" in block)
)
add_incorrect("answer_tool_uses", "other_block_type")(
    build_turn_writer(kept_types=("text", "thinking", "tool_use"))
)
add_incorrect("answer_tool_uses", "error_flag")(
    build_turn_writer(is_error=lambda status: status == "error")
)
add_incorrect("answer_tool_uses", "result_order")(build_turn_writer(by_call=False))
add_incorrect("answer_tool_uses", "parallel_results")(build_turn_writer(separate_messages=True))
add_hardcoded("answer_tool_uses")(lambda blocks, _: build_turn_writer()(blocks, {"a": ("ok", "7")}))


def build_assembler(latest=False, order=sorted, max_count=None, skip_first=False):
    def assemble_stream_calls(deltas):
        groups, index = {}, None
        for piece in (p for delta in deltas for p in (delta.get("tool_calls") or [])[:max_count]):
            index = index if latest and not piece.get("id") else piece["index"]
            groups.setdefault(index, []).append(piece)
        return [
            {
                "arguments": "".join(
                    p["function"].get("arguments") or "" for p in groups[i][skip_first:]
                ),
                "id": groups[i][0]["id"],
                "name": groups[i][0]["function"]["name"],
            }
            for i in order(groups)
        ]

    return assemble_stream_calls


add_correct("assemble_stream_calls")(build_assembler())
add_incorrect("assemble_stream_calls", "call_order")(
    build_assembler(order=lambda indexes: sorted(indexes, key=str))
)
add_incorrect("assemble_stream_calls", "interleaved_pieces")(build_assembler(latest=True))
add_incorrect("assemble_stream_calls", "call_order")(build_assembler(order=list))
add_incorrect("assemble_stream_calls", "several_pieces")(build_assembler(max_count=1))
add_incorrect("assemble_stream_calls", "first_piece_text")(build_assembler(skip_first=True))
add_incorrect("assemble_stream_calls", "content_with_piece")(
    lambda deltas: build_assembler()([delta for delta in deltas if not delta.get("content")])
)
add_hardcoded("assemble_stream_calls")(
    lambda _: [{"id": "a", "name": "get_stock", "arguments": '{"sku": "B"}'}]
)


def build_converter(
    copy=deepcopy,
    nullable=True,
    visited_types=("object", "array"),
    skips_nullable=False,
    items=None,
    dropped_keyword=None,
):
    def to_strict_tool(spec):
        spec = copy(spec)
        pending = [spec["parameters"]]
        while pending:
            schema = pending.pop()
            if skips_nullable and isinstance(schema["type"], list):
                continue
            schema.pop(dropped_keyword, None)
            if (
                "items" in schema
                and "array" in visited_types
                and items in (None, schema["items"]["type"])
            ):
                pending.append(schema["items"])
            if "properties" in schema:
                for name, field in schema["properties"].items():
                    if nullable and name not in schema.get("required", ()):
                        field["type"] = ["null", field["type"]]
                    pending += [field] * ("object" in visited_types)
                schema["required"] = sorted(schema["properties"], reverse=True)
                schema["additionalProperties"] = False
        return {"strict": True, "type": "function", **spec}

    return to_strict_tool


add_correct("to_strict_tool")(build_converter())
add_incorrect("to_strict_tool", "mutates_input")(build_converter(copy=dict))
add_incorrect("to_strict_tool", "optional_property")(build_converter(nullable=False))
add_incorrect("to_strict_tool", "nested_object")(build_converter(visited_types=()))
add_incorrect("to_strict_tool", "array_items")(build_converter(visited_types=("object",)))
add_incorrect("to_strict_tool", "optional_container")(build_converter(skips_nullable=True))
add_incorrect("to_strict_tool", "nested_array")(build_converter(items="object"))
add_incorrect("to_strict_tool", "keyword_dropped")(build_converter(dropped_keyword="default"))
add_hardcoded("to_strict_tool")(
    lambda spec: build_converter()({**spec, "parameters": {"type": "object", "properties": {}}})
)
