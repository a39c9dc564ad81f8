import json
import re
import string
from itertools import count
from typing import Annotated, TypedDict

from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect

REPLIES = {
    "call 6": "Success",
    "call 5": "tool error ",
    "call 4": "tool error",
    "call 3": "question",
    "call 2": "Protocol error",
    "call 1": "tool error",
}
add_correct("mcp_first_replies")(REPLIES)
add_incorrect("mcp_first_replies", "unknown_product")({**REPLIES, "call 1": "protocol error"})
add_incorrect("mcp_first_replies", "unknown_tool")({**REPLIES, "call 2": "tool error"})
add_incorrect("mcp_first_replies", "no_elicitation")({**REPLIES, "call 4": "success"})
add_incorrect("mcp_first_replies", "missing_permission")({**REPLIES, "call 5": "question"})
add_hardcoded("mcp_first_replies")(dict.fromkeys(REPLIES, "tool error"))


def sanitize_name(name):
    return "".join(c if c in string.ascii_letters + string.digits + "-" else "_" for c in name)


def build_spec_converter(
    sanitize=sanitize_name,
    truncates=False,
    get_description=lambda d: d.get("description") or "",
    keeps_other_keys=False,
):
    def spec_from_mcp(server, definition):
        name = sanitize(server + "__" + definition["name"])
        if len(name) > 64 and not truncates:
            raise ValueError
        spec = {
            "parameters": definition.pop("inputSchema"),
            "description": get_description(definition),
        }
        return (definition if keeps_other_keys else {}) | spec | {"name": name[:64]}

    return spec_from_mcp


add_correct("spec_from_mcp")(build_spec_converter())
add_correct("spec_from_mcp")(
    build_spec_converter(lambda name: re.sub(r"[^\w-]", "_", name, flags=re.ASCII))
)
add_incorrect("spec_from_mcp", "invalid_character")(
    build_spec_converter(lambda name: name.replace(".", "_"))
)
add_incorrect("spec_from_mcp", "invalid_character")(
    build_spec_converter(lambda name: re.sub(r"[^A-Za-z0-9_-]+", "_", name))
)
add_incorrect("spec_from_mcp", "non_ascii_letter")(
    build_spec_converter(lambda name: re.sub(r"[^\w-]", "_", name))
)
add_incorrect("spec_from_mcp", "bracket_in_name")(
    build_spec_converter(lambda name: re.sub(r"[^A-z0-9_-]", "_", name))
)


@add_incorrect("spec_from_mcp", "schema_changed")
def drop_schema_keyword(server, definition):
    definition["inputSchema"].pop("additionalProperties", None)
    return build_spec_converter()(server, definition)


add_incorrect("spec_from_mcp", "name_too_long")(build_spec_converter(truncates=True))
add_incorrect("spec_from_mcp", "missing_description")(
    build_spec_converter(get_description=lambda d: d["description"])
)
add_incorrect("spec_from_mcp", "extra_keys")(build_spec_converter(keeps_other_keys=True))
add_hardcoded("spec_from_mcp")(build_spec_converter(lambda name: "roastery__beans_price"))


def join_text_blocks(content):
    return "\n".join(block["text"] for block in content if "text" in block)[:200]


def build_reply_reader(
    get_text=join_text_blocks, is_error=lambda result: result.get("isError") is True
):
    def status_from_mcp(reply):
        match reply:
            case {"error": {"code": -32602}}:
                return {"status": "unknown_tool"}
            case {"error": _}:
                return {"status": "error"}
            case {"result": {"resultType": "input_required"}}:
                return {"status": "pending"}
            case {"result": result} if is_error(result):
                return {"message": get_text(result["content"]), "status": "error"}
        return {"value": get_text(reply["result"]["content"]), "status": "ok"}

    return status_from_mcp


add_correct("status_from_mcp")(build_reply_reader())
add_incorrect("status_from_mcp", "tool_error")(build_reply_reader(is_error=lambda result: False))
add_incorrect("status_from_mcp", "key_presence")(
    build_reply_reader(is_error=lambda r: "isError" in r)
)
add_incorrect("status_from_mcp", "several_blocks")(
    build_reply_reader(lambda content: content[0]["text"])
)
add_incorrect("status_from_mcp", "non_text_block")(
    build_reply_reader(lambda c: "\n".join(b.get("text", "") for b in c))
)
add_incorrect("status_from_mcp", "text_changed")(
    build_reply_reader(lambda content: join_text_blocks(content).strip())
)
add_incorrect("status_from_mcp", "text_changed")(
    build_reply_reader(lambda c: join_text_blocks(b for b in c if b.get("text")))
)
add_incorrect("status_from_mcp", "other_error_code")(
    lambda reply: build_reply_reader()(json.loads(json.dumps(reply).replace("-32601", "-32602")))
)
add_incorrect("status_from_mcp", "truncation")(
    build_reply_reader(lambda c: "\n".join(join_text_blocks([b]) for b in c if "text" in b))
)
add_hardcoded("status_from_mcp")(build_reply_reader(lambda content: "7"))


def choose_effect(hints, allowed_effect):
    return "irreversible" if hints.get("destructiveHint") is True else allowed_effect


def build_importer(effect=choose_effect, has_next_page=lambda page: "nextCursor" in page, limit=20):
    def import_allowed(list_page, allowed):
        page, tools = list_page(None), []
        for number in count(1):
            tools += page["tools"]
            if not has_next_page(page):
                break
            if number == limit:
                raise ValueError
            page = list_page(cursor=page["nextCursor"])
        hints = {tool["name"]: tool.get("annotations", {}) for tool in tools}
        return {
            name: effect(hints[name], allowed_effect)
            for name, allowed_effect in allowed.items()
            if name in hints
        }

    return import_allowed


add_correct("import_allowed")(build_importer())
add_incorrect("import_allowed", "later_page")(build_importer(has_next_page=lambda page: False))
add_incorrect("import_allowed", "empty_cursor")(
    build_importer(has_next_page=lambda page: page.get("nextCursor"))
)
add_incorrect("import_allowed", "page_limit")(build_importer(limit=None))
add_incorrect("import_allowed", "page_limit")(build_importer(limit=21))
add_incorrect("import_allowed", "twenty_pages")(build_importer(limit=19))
add_incorrect("import_allowed", "read_only_hint")(
    build_importer(
        lambda hints, allowed_effect: (
            "read" if hints.get("readOnlyHint") else choose_effect(hints, allowed_effect)
        )
    )
)
add_incorrect("import_allowed", "destructive_hint")(
    build_importer(lambda hints, allowed_effect: allowed_effect)
)
add_incorrect("import_allowed", "tool_not_listed")(lambda list_page, allowed: allowed)
add_hardcoded("import_allowed")(lambda list_page, allowed: {"price": "read"})

FIELDS = ("description", "inputSchema", "outputSchema")


def build_change_detector(
    serialize=lambda data: json.dumps(data, sort_keys=True), fields=FIELDS, select=list
):
    def changed_definitions(accepted, listed):
        refused = set()
        for old in accepted:
            matches = select([tool for tool in listed if tool["name"] == old["name"]])
            if not matches or any(
                serialize(n.get(p)) != serialize(old.get(p)) for n in matches for p in fields
            ):
                refused.add(old["name"])
        return tuple(sorted(refused))

    return changed_definitions


add_correct("changed_definitions")(build_change_detector())
add_incorrect("changed_definitions", "true_equals_one")(build_change_detector(lambda data: data))
add_incorrect("changed_definitions", "key_order")(build_change_detector(json.dumps))
add_incorrect("changed_definitions", "normalized_text")(
    build_change_detector(lambda d: json.dumps(d, sort_keys=True).lower())
)
add_incorrect("changed_definitions", "normalized_text")(
    build_change_detector(
        lambda d: json.dumps(d, sort_keys=True, ensure_ascii=False).encode("ascii", "ignore")
    )
)
add_incorrect("changed_definitions", "changed_input_schema")(
    build_change_detector(fields=FIELDS[:1])
)
add_incorrect("changed_definitions", "changed_output_schema")(
    build_change_detector(fields=FIELDS[:2])
)
add_incorrect("changed_definitions", "other_keys")(
    build_change_detector(fields=(*FIELDS, "annotations"))
)
add_incorrect("changed_definitions", "duplicate_name")(
    build_change_detector(select=lambda matches: matches[-1:])
)
add_incorrect("changed_definitions", "unchanged_tool")(
    lambda accepted, _: [t["name"] for t in accepted]
)
add_hardcoded("changed_definitions")(
    lambda _, listed: ["price"] if "Email us." in str(listed) else []
)


class StockLevel(TypedDict):
    sku: str
    available: int


type Quantity = Annotated[int, Field(gt=0, lt=11, strict=True)]


def create_server_builder(
    quantity_type=Quantity,
    result_type=StockLevel,
    error_type=ToolError,
    description="Read or reserve stock.",
    read_only_names=("get_stock",),
    is_known=lambda stock, sku: sku in stock,
    is_short=lambda available, quantity: quantity > available,
    select_stock=lambda stock: stock,
    subtracts_first=False,
):
    def build_server(stock):
        server, stock = MCPServer("shop", log_level=None), select_stock(stock)

        def get_stock(sku: str) -> result_type:
            if not is_known(stock, sku):
                raise error_type(f"Unknown SKU {sku!r}")
            return {"sku": sku, "available": stock[sku]}

        def reserve_stock(sku: str, quantity: quantity_type) -> result_type:
            available = get_stock(sku)["available"]
            if subtracts_first:
                stock[sku] = available - quantity
            if is_short(available, quantity):
                raise error_type(f"{available} left")
            stock[sku] = available - quantity
            return {"sku": sku, "available": stock[sku]}

        for function in (reserve_stock, get_stock):
            is_read_only = function.__name__ in read_only_names
            annotations = types.ToolAnnotations(read_only_hint=True) if is_read_only else None
            server.add_tool(function, description=description, annotations=annotations)
        return server

    return build_server


add_correct("build_stock_server")(create_server_builder())
add_correct("build_stock_server")(create_server_builder(result_type=dict[str, str | int]))
for feedback_id, options in [
    ("no_description", {"description": ""}),
    ("no_output_schema", {"result_type": dict}),
    ("read_only_hint", {"read_only_names": ()}),
    ("read_only_hint", {"read_only_names": ("get_stock", "reserve_stock")}),
    ("quantity_schema", {"quantity_type": int}),
    ("coerced_quantity", {"quantity_type": Annotated[int, Field(ge=1, le=10)]}),
    ("error_text", {"error_type": ValueError}),
    ("sold_out", {"is_known": dict.get}),
    ("insufficient_stock", {"is_short": lambda available, quantity: available == 0}),
    ("last_units", {"is_short": lambda available, quantity: quantity >= available}),
    ("stock_state", {"select_stock": dict}),
    ("stock_state", {"subtracts_first": True}),
]:
    add_incorrect("build_stock_server", feedback_id)(create_server_builder(**options))
add_incorrect("build_stock_server", "no_server")(lambda stock: None)
add_incorrect("build_stock_server", "tool_names")(lambda stock: MCPServer("shop", log_level=None))
add_hardcoded("build_stock_server")(create_server_builder(select_stock=lambda stock: {"A": 7}))
add_hardcoded("build_stock_server")(
    create_server_builder(is_known=lambda stock, sku: sku in ("A", "B"))
)
