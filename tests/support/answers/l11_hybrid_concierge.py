from pydantic import BaseModel, SecretStr

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolkit import Context, Dispatcher, Tool


def build_client_loop(defect=""):
    def concierge_client_loop(text, send, handle, max_rounds):
        def get_result(item):
            try:
                return handle(name=item["name"], arguments=item["arguments"])
            except Exception as error:
                message = str(error) if defect == "leak" else "The client failed."
                return {"message": message, "status": "error"}

        def should_continue(status):
            return status != "finished" if defect == "unfinished" else status == "paused"

        reply, rounds_left = (
            send("/runs", {"text": text}),
            {"once": 1, "endless": 99}.get(defect, max_rounds),
        )
        while should_continue(reply["status"]) and (rounds_left or defect == "late"):
            waiting = reply["waiting"][: 1 if defect == "first" else None]
            if defect == "sorted":
                waiting.sort(key=lambda item: item["id"])
            results = {w["id"]: get_result(w) for w in waiting}
            if not rounds_left:
                break
            reply, rounds_left = (
                send("/runs/" + reply["run"] + "/results", {"results": results}),
                rounds_left - 1,
            )
        return reply

    return concierge_client_loop


add_correct("concierge_client_loop")(build_client_loop())
add_incorrect("concierge_client_loop", "incorrect_handled_calls")(build_client_loop("sorted"))
add_incorrect("concierge_client_loop", "handler_exception")(build_client_loop("leak"))
add_incorrect("concierge_client_loop", "second_pause")(build_client_loop("once"))
add_incorrect("concierge_client_loop", "max_rounds")(build_client_loop("endless"))
add_incorrect("concierge_client_loop", "parallel_calls")(build_client_loop("first"))
add_incorrect("concierge_client_loop", "incorrect_handled_calls")(build_client_loop("late"))
add_incorrect("concierge_client_loop", "request_after_end")(build_client_loop("unfinished"))
add_incorrect("concierge_client_loop", "reply_parsed_again")(
    lambda text, send, *_: send("/runs", {"text": text}).json()
)
add_hardcoded("concierge_client_loop")(lambda text, send, *_: send("/runs", {"text": text}))


def build_trade(has_moved=lambda price, quoted: price > quoted * 1.02, defect=""):
    def trade_on_client(arguments, price_now, confirm, buy):
        symbol, shares, quoted = (arguments[k] for k in ("symbol", "shares", "quoted_cents"))
        if has_moved(price := price_now(symbol), quoted):
            return {"status": "error", "message": "The price has moved."}
        cents = shares * (
            quoted if defect == "quote" else price_now(symbol) if defect == "twice" else price
        )
        early_record = defect == "early" and buy(symbol, shares)
        if not confirm(cents):
            return {"status": "declined"}
        record = early_record or buy(symbol=symbol, shares=shares)
        fields = {
            k: v
            for k, v in record.items()
            if k == "reference" or (defect == "deny-list" and k != "account")
        }
        return {"status": "ok", "value": {"cents": cents, **fields}}

    return trade_on_client


add_correct("trade_on_client")(build_trade())
add_incorrect("trade_on_client", "incorrect_price_lookups")(
    lambda arguments, price_now, *args: build_trade()(arguments, lambda _: price_now("BEAN"), *args)
)
add_incorrect("trade_on_client", "result_fields")(build_trade(defect="deny-list"))
add_incorrect("trade_on_client", "total_from_quote")(build_trade(defect="quote"))
add_incorrect("trade_on_client", "confirm_then_buy")(build_trade(defect="early"))
add_incorrect("trade_on_client", "price_fall")(
    build_trade(lambda price, quoted: abs(price - quoted) > quoted * 0.02)
)
add_incorrect("trade_on_client", "exact_limit")(
    build_trade(lambda price, quoted: price * 100 >= quoted * 102)
)
add_incorrect("trade_on_client", "exact_limit")(
    build_trade(lambda price, quoted: price / quoted - 1 > 0.02)
)
add_incorrect("trade_on_client", "rounded_limit")(
    build_trade(lambda price, quoted: price > round(quoted * 1.02))
)
add_incorrect("trade_on_client", "incorrect_price_lookups")(build_trade(defect="twice"))
add_hardcoded("trade_on_client")(
    lambda *_: {"status": "ok", "value": {"reference": "T1", "cents": 10100}}
)


def build_payment(defect=""):
    def pay_on_client(item, prices, charge, done):
        product = item["arguments"]["product"]
        key = product if defect == "product" else ("seen", item["id"])
        if key in done and (product in prices or defect != "product first"):
            return done[key]
        if product not in prices:
            result = {"status": "not_found"}
            if defect != "missing":
                done[key] = result
            return result
        try:
            record = charge(item["arguments"]["cents"] if defect == "price" else prices[product])
            result = {"status": "ok", "value": {"reference": record["reference"]}}
        except (ValueError, TimeoutError) as error:
            message = str(error) if defect == "leak" else "The payment was refused."
            result = {"status": "error", "message": message}
            if isinstance(error, TimeoutError) and defect != "timeout as refusal":
                result = {"status": "timeout"}
        if result["status"] == "ok" or defect != "stores only successes":
            done[key] = result
        return result

    return pay_on_client


add_correct("pay_on_client")(build_payment())
add_incorrect("pay_on_client", "repeated_id")(build_payment("product first"))
add_incorrect("pay_on_client", "new_id")(build_payment("product"))
add_incorrect("pay_on_client", "incorrect_price")(build_payment("price"))
add_incorrect("pay_on_client", "refused_payment")(build_payment("leak"))
add_incorrect("pay_on_client", "payment_timeout")(build_payment("timeout as refusal"))
add_incorrect("pay_on_client", "timeout_not_stored")(build_payment("stores only successes"))
add_incorrect("pay_on_client", "not_found_not_stored")(build_payment("missing"))
add_hardcoded("pay_on_client")(lambda *_: {"status": "ok", "value": {"reference": "P1"}})


class Card(BaseModel):
    id: SecretStr


def build_split(defect="", effect="irreversible", side="client"):
    def split_clinic(clinics, patient_number):
        def find_clinics(specialty: str):
            return clinics.search(specialty=specialty)

        def find_in_city(specialty: str, city: str = ""):
            return find_clinics(specialty)

        def find_by_code(specialty: str | int):
            return find_clinics(specialty)

        def book_from_context(clinic: str, card: Context[Card]):
            number = str(card.id) if defect == "masked number" else card.id.get_secret_value()
            number = patient_number if defect == "context unused" else number
            record = clinics.book(clinic=clinic, patient_number=number)
            return record if defect == "record" else record["reference"]

        def book_from_closure(clinic: str) -> str:
            return clinics.book(clinic, patient_number)["reference"]

        def book_from_argument(clinic: str, number: str) -> str:
            return clinics.book(clinic, number)["reference"]

        function = {"closure": book_from_closure, "argument": book_from_argument}.get(
            defect, book_from_context
        )
        booking = Tool(function, effect=effect, side=side, name="book_appointment")
        search = {"extra argument": find_in_city, "union type": find_by_code}.get(
            defect, find_clinics
        )
        tools = [booking, Tool(search, effect="read", name="find_clinics")]
        contexts = (
            {"book_appointment": Card(id=patient_number)} if function is book_from_context else {}
        )
        agent = Dispatcher(tools, contexts if defect == "shared" else None)
        return [agent, Dispatcher(tools if defect == "both" else [booking], contexts)]

    return split_clinic


add_correct("split_clinic")(build_split())
add_incorrect("split_clinic", "incorrect_arguments")(build_split("extra argument"))
add_incorrect("split_clinic", "incorrect_argument_type")(build_split("union type"))
add_incorrect("split_clinic", "agent_can_book")(build_split("closure"))
add_incorrect("split_clinic", "agent_can_book")(build_split("shared"))
add_incorrect("split_clinic", "incorrect_arguments")(build_split("argument"))
add_incorrect("split_clinic", "booking_result")(build_split("record"))
add_incorrect("split_clinic", "incorrect_booking")(build_split("masked number"))
add_incorrect("split_clinic", "client_tools")(build_split("both"))
add_incorrect("split_clinic", "no_approval")(build_split(effect="write"))
add_incorrect("split_clinic", "incorrect_side")(build_split(side="agent"))
add_incorrect("split_clinic", "number_in_closure")(build_split("context unused"))
add_incorrect("split_clinic", "setup_failed")(lambda clinics, _: Tool(clinics.search))
add_hardcoded("split_clinic")(lambda clinics, _: build_split()(clinics, "PT-000777"))
