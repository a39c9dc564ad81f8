from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect

add_correct("who_decides")(" Our Code ")
add_incorrect("who_decides", "model_decides")("model")
add_incorrect("who_decides", "model_decides")("The model")
add_incorrect("who_decides", "customer_decides")("customer")
add_incorrect("who_decides", "unknown_option")(["our code"])
add_hardcoded("who_decides")("model")

LOCATIONS = {
    "a right answer to compare with mine": "Solutions",
    "a lesson's quiz": "notebooks ",
    "how many hints I took": "record",
    "the file that I hand in": "exercises",
}
add_correct("where_to_find")(LOCATIONS)
add_correct("where_to_find")({**LOCATIONS, "the file that I hand in": "exercises/"})
add_correct("where_to_find")({**LOCATIONS, "how many hints I took": "learning-record.jsonl"})
add_correct("where_to_find")({**LOCATIONS, "how many hints I took": "Learning record"})
add_incorrect("where_to_find", "incorrect_submission_location")(
    {**LOCATIONS, "the file that I hand in": "record"}
)
add_incorrect("where_to_find", "incorrect_hint_count_location")(
    {**LOCATIONS, "how many hints I took": "exercises"}
)
add_incorrect("where_to_find", "incorrect_quiz_location")(
    {**LOCATIONS, "a lesson's quiz": "exercises"}
)
add_hardcoded("where_to_find")(dict.fromkeys(LOCATIONS, "notebooks"))


for spelling in ("ourcode", "our_code", "the application"):
    add_correct("who_decides")(spelling)
