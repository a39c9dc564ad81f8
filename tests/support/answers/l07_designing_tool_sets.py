from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l07_designing_tool_sets.descriptions import EXAMPLE_REQUESTS
from toolkit.worlds.tool_sheet import EXAMPLE

TOOL_SET = {
    **dict.fromkeys(["list_classes", "book_place", "my_bookings", "cancel_booking"], "Keep"),
    **dict.fromkeys(["take_payment", "all_bookings", "edit_calendar", "get_weather"], "drop "),
}
add_correct("smallest_tool_set")(TOOL_SET)
add_incorrect("smallest_tool_set", "drops_prerequisite")({**TOOL_SET, "my_bookings": "drop"})
add_incorrect("smallest_tool_set", "keeps_unneeded_tool")({**TOOL_SET, "get_weather": "keep"})
add_incorrect("smallest_tool_set", "keeps_broad_write")({**TOOL_SET, "edit_calendar": "keep"})
add_hardcoded("smallest_tool_set")(dict.fromkeys(TOOL_SET, "keep"))


def build_descriptions(*texts):
    return dict(zip(["order_status", "product_info", "report_problem"], texts, strict=True))


SPECIFIC_DESCRIPTIONS = [
    (
        "Track an order: shipping status, current location and expected delivery date.",
        "Look up a product's price, availability, size and material.",
        "Open a support ticket for damaged goods, wrong items or double charges.",
    ),
    (
        "Use this when a customer wants to know what has happened to something they bought, "
        "such as if it has been sent, where it is, or when it will arrive.",
        "Use this when a customer asks about something we sell, such as how much it is, if we "
        "have it in stock, how big it is or what it's made of.",
        "Use this when something has gone wrong with a customer's order, such as it arrived "
        "broken, we sent the wrong thing or they paid twice. Staff will follow up.",
    ),
    (
        "Tells you where a package is and when it should come. Don't use it for complaints.",
        "Gives details about items in the shop, like cost and availability. Not for orders.",
        "Passes a complaint to our team (faulty item, incorrect item, billing error).",
    ),
    (
        "Checks the shipping and delivery status of an existing order. For damaged or wrong "
        "items, use report_problem. For prices and stock, use product_info.",
        "Returns price, stock level, dimensions and materials for a product. Do not use for "
        "delivery questions or problems with an order.",
        "Reports an issue with an order or delivery: the product was damaged, the wrong product "
        "was delivered, or the card was charged twice. Does not track parcels.",
    ),
    (
        'Finds out how far along an order is, for example "Has A-17 been dispatched?", and gives '
        "tracking and the delivery estimate.",
        'Answers questions on products before buying: price, stock, size. Example: "What does '
        'the grinder cost?"',
        'Lets staff know about a problem like breakage, a mix-up or overcharging ("My mug is '
        'cracked.").',
    ),
    (
        "Says if an order has shipped, where it is and when it arrives.",
        "Says what a product costs and if it is in stock.",
        "Reports a broken or wrong item, or a double charge.",
    ),
    (
        "Get the status of a customer's order, including tracking and ETA.",
        "Get information about a product, including price and availability.",
        "Report a problem with an order, including damage and billing issues.",
    ),
    (
        "Look up an existing order to see if it has shipped and when it will be delivered.",
        "Look up a product in the catalogue to see how much it costs and whether we have any left.",
        "Create a ticket when the customer is unhappy because an order arrived damaged or was "
        "not what they ordered.",
    ),
    (
        "Use when the customer asks where their order is or when it will get there.",
        "Use when the customer has a question about a product, like its price or size.",
        "Use when the customer has a problem that staff need to fix, like a broken item.",
    ),
    (
        "Track an existing order. Use it when someone asks if their package was shipped or when "
        "it will arrive.",
        "Look up a product before buying: how much it costs, availability, dimensions and what "
        "it is made of.",
        "File a complaint about a broken, damaged or wrong item, or about being charged twice.",
    ),
    (
        "Says whether an order has shipped, and where the parcel is. (배송 상태를 알려 줍니다.)",
        "Gives the price of a café product, whether it is in stock, and its size and material.",
        "Tells staff of a problem: damage, a wrong item or a double charge.",
    ),
    (
        "Provides shipping updates for purchases: dispatch, parcel tracking and arrival time. "
        "It cannot give refunds.",
        "Provides facts about the things we sell: cost, inventory, measurements and what they "
        "are made from.",
        "Escalates to a human when a parcel arrives damaged, a shipment has the wrong item, or "
        "there's a billing mistake.",
    ),
    (
        "Tells the customer the status of their order and delivery. Not for product questions "
        "or complaints.",
        "Tells the customer about a product's price, stock and specs. Not for order status or "
        "complaints.",
        "Records a complaint about an order, product or payment. Not for order status or "
        "product questions.",
    ),
    (
        "This tool helps people who already ordered find out if their package is on its way and"
        " what day to expect it.",
        "This tool helps people who are still deciding. It knows prices, what's in stock, sizes"
        " and materials.",
        "This tool helps people whose order went wrong (broken, not the right thing, billed two"
        " times) by telling the staff.",
    ),
    (
        "Check where an order is.  Shipped or not, tracking, delivery date.",
        "Check product details. Price, in stock or not, size, material.",
        "Send a problem to staff. Damaged, wrong item, charged twice.",
    ),
    (
        "Tell where is order, shipped or not, when delivery come.",
        "Tell product price, stock, size, material.",
        "Report problem: damaged item, wrong item, charged twice.",
    ),
]
for texts in SPECIFIC_DESCRIPTIONS:
    add_correct("shop_descriptions")(build_descriptions(*texts))

KEYWORDS = (
    "order status shipped parcel where track delivery expected arrive",
    "product price cost stock available size material details made",
    "problem damaged broken wrong charged twice report staff complaint",
)
for separator in (" ", ", ", ". ", " and "):
    add_incorrect("shop_descriptions", "keyword_list")(
        build_descriptions(*(text.replace(" ", separator) for text in KEYWORDS))
    )
add_incorrect("shop_descriptions", "keyword_list")(
    build_descriptions(*(f"Use for {t}" for t in KEYWORDS))
)
add_incorrect("shop_descriptions", "keyword_list")(
    build_descriptions(
        "shipped, parcel, delivery", "price, stock, size", "damaged, wrong, charged twice"
    )
)
add_incorrect("shop_descriptions", "keyword_list")(
    build_descriptions("track order parcel shipped delivery", *SPECIFIC_DESCRIPTIONS[0][1:])
)
add_incorrect("shop_descriptions", "unrouted_requests")(
    build_descriptions(*[" ".join(SPECIFIC_DESCRIPTIONS[0])] * 3)
)
add_incorrect("shop_descriptions", "vague_description")(
    build_descriptions("Orders.", "Products.", "Problems.")
)
add_incorrect("shop_descriptions", "vague_description")(
    build_descriptions(*SPECIFIC_DESCRIPTIONS[0][:2], "For anything else.")
)
add_incorrect("shop_descriptions", "too_long")(
    build_descriptions(SPECIFIC_DESCRIPTIONS[0][0] * 10, *SPECIFIC_DESCRIPTIONS[0][1:])
)
add_incorrect("shop_descriptions", "not_text")(
    build_descriptions(None, *SPECIFIC_DESCRIPTIONS[0][1:])
)
add_incorrect("shop_descriptions", "copies_example")(build_descriptions(*EXAMPLE_REQUESTS))
add_hardcoded("shop_descriptions")(
    build_descriptions(*(f"Use when a customer says: {t}" for t in EXAMPLE_REQUESTS))
)
add_hardcoded("shop_descriptions")(
    {name: f"{name}: {t}" for name, t in build_descriptions(*EXAMPLE_REQUESTS).items()}
)

UNCLEAR_VALUE_POLICIES = {
    **dict.fromkeys(["refund", "cake"], "Ask"),
    **dict.fromkeys(["opening hours", "latte"], "guess"),
    **dict.fromkeys(["allergy", "address"], "stop"),
}
add_correct("unclear_values")(UNCLEAR_VALUE_POLICIES)
add_incorrect("unclear_values", "incorrect_refund_policy")(
    {**UNCLEAR_VALUE_POLICIES, "refund": "guess"}
)
add_incorrect("unclear_values", "incorrect_allergy_policy")(
    {**UNCLEAR_VALUE_POLICIES, "allergy": "ask"}
)
add_incorrect("unclear_values", "incorrect_address_policy")(
    {**UNCLEAR_VALUE_POLICIES, "address": "ask"}
)
add_hardcoded("unclear_values")(dict.fromkeys(UNCLEAR_VALUE_POLICIES, "ask"))

CONFIRMATION_POLICIES = {
    **dict.fromkeys(["list_payments", "add_to_basket"], "At once"),
    **dict.fromkeys(["remove_from_basket", "draft_review"], "at once"),
    **dict.fromkeys(["reorder_usual", "share_wish_list", "tidy_account"], "confirm first"),
}
add_correct("confirm_or_run")(CONFIRMATION_POLICIES)
add_incorrect("confirm_or_run", "confirms_read")(
    {**CONFIRMATION_POLICIES, "list_payments": "confirm first"}
)
add_incorrect("confirm_or_run", "unconfirmed_email")(
    {**CONFIRMATION_POLICIES, "share_wish_list": "at once"}
)
add_incorrect("confirm_or_run", "unconfirmed_deletion")(
    {**CONFIRMATION_POLICIES, "tidy_account": "at once"}
)
add_hardcoded("confirm_or_run")(dict.fromkeys(CONFIRMATION_POLICIES, "confirm first"))

READ_TOOL = {
    **EXAMPLE["tools"][0],
    "name": "Find a class",
    "description": "수업 시간표를 보여 줍니다.",
}
PAYMENT_TOOL = {
    "name": "pay_fee",
    "description": "Pays this month's fee.",
    "needs": "nothing",
    "if unclear": "Stop",
    "how": "Send them to the desk.",
    "effect": "cannot be undone",
    "runs": " Confirm first",
}


def build_sheet(*tools):
    return {"tools": tools, "service": "Gym", "purpose": "Helps members.", "never": "Refunds."}


add_correct("my_tool_sheet")(build_sheet(READ_TOOL, PAYMENT_TOOL))
add_incorrect("my_tool_sheet", "design_issue")(
    build_sheet(READ_TOOL, {**PAYMENT_TOOL, "runs": "at once"})
)
add_incorrect("my_tool_sheet", "design_issue")(
    build_sheet(READ_TOOL, {**PAYMENT_TOOL, "if unclear": "guess"})
)
add_incorrect("my_tool_sheet", "design_issue")(
    build_sheet({**READ_TOOL, "runs": "confirm first"}, PAYMENT_TOOL)
)
add_incorrect("my_tool_sheet", "design_issue")(
    build_sheet(READ_TOOL, {**PAYMENT_TOOL, "how": "..."})
)
add_incorrect("my_tool_sheet", "malformed_sheet")(
    build_sheet(READ_TOOL, {**PAYMENT_TOOL, "runs": "later"})
)
add_incorrect("my_tool_sheet", "design_issue")(build_sheet(PAYMENT_TOOL))
add_incorrect("my_tool_sheet", "design_issue")(build_sheet(PAYMENT_TOOL, PAYMENT_TOOL))
add_incorrect("my_tool_sheet", "design_issue")(
    build_sheet(READ_TOOL, {**READ_TOOL, "name": "b", "description": "b"})
)
add_hardcoded("my_tool_sheet")(EXAMPLE)
add_hardcoded("my_tool_sheet")({**EXAMPLE, "service": "Mine"})


for descriptions in [
    (
        "Gets the status of an order.",
        "Gets information about a product.",
        "Reports a problem to the staff.",
    ),
    ("Use this tool for orders.", "Use this tool for products.", "Use this tool for problems."),
    (
        "Answers any question that a customer has about an order.",
        "Answers any question that a customer has about a product.",
        "Helps a customer who has a problem of any kind.",
    ),
    (*SPECIFIC_DESCRIPTIONS[0][:2], "Use when the customer has a problem that staff need to fix."),
    (*SPECIFIC_DESCRIPTIONS[0][:2], "Reports a problem to the staff."),
]:
    add_incorrect("shop_descriptions", "vague_description")(build_descriptions(*descriptions))
for descriptions in [
    (
        "주문이 발송되었는지, 택배가 어디에 있는지 알려 줍니다.",
        "상품의 가격과 재고를 알려 줍니다.",
        "파손이나 이중 결제를 직원에게 전달합니다.",
    ),
    (*SPECIFIC_DESCRIPTIONS[0][:2], "파손이나 이중 결제 같은 problem을 직원에게 전달합니다."),
]:
    add_incorrect("shop_descriptions", "not_english")(build_descriptions(*descriptions))
add_incorrect("my_tool_sheet", "copies_example_purpose")(
    build_sheet(READ_TOOL, PAYMENT_TOOL) | {"purpose": EXAMPLE["purpose"].lower()}
)
add_incorrect("my_tool_sheet", "copies_example_description")(
    build_sheet(EXAMPLE["tools"][0], PAYMENT_TOOL)
)
