"""Score tool descriptions on held-out requests, with the keyword model."""

import re
from collections import Counter

from toolkit.course.attempt import Attempt, Feedback, IncorrectAnswerError
from toolkit.course.comparison import format_value
from toolkit.models.keyword import (
    ENGLISH_ONLY_MESSAGE,
    STOP_WORDS,
    KeywordModel,
    is_non_latin_text,
    split_words,
)
from toolkit.worlds.planning import create_keyword_model

MAX_WORD_COUNT = 80
MIN_TOTAL_CORRECT, MIN_CORRECT_PER_TOOL = 15, 3
EXAMPLE_REQUESTS = (
    "Has A-17 been dispatched?",
    "What does the grinder cost?",
    "My mug is cracked.",
)
_QUOTED_EXAMPLE = re.compile(
    "|".join(r"\W*".join(re.findall(r"\w+", text)) for text in EXAMPLE_REQUESTS), re.I
)
# Text that starts with a verb counts as a sentence even without articles and prepositions.
_OPENS_WITH_VERB = re.compile(
    r"\W*(answer|check|create|display|explain|fetch|find|get|give|handle|help|list|look|open|pass"
    r"|provide|record|report|retrieve|return|say|search|send|show|tell|track)(e?s)? +\w",
    re.I,
)

# The manager's topics for each tool. The keyword model also matches their synonyms.
TOPIC_KEYWORDS = {
    "order_status": "shipped where parcel delivery expected",
    "product_info": "price stock size material",
    "report_problem": "damaged wrong charged twice",
}

# By tool and topic. No seed selects among them, so the notebook and the grader agree.
HELD_OUT_REQUESTS = {
    "order_status": {
        "whether an order has been shipped": (
            "Has my order shipped, and what is its status?",
            "Has the parcel with my order shipped, so that I can track it?",
        ),
        "where a parcel is": (
            "Where is my parcel?",
            "Can you track order A2 for me?",
            "Where is my order, and what is its status?",
        ),
        "when a delivery is expected": (
            "Has my order shipped, and when is delivery expected?",
            "My parcel has shipped, so what date is it due to arrive?",
            "I need the shipping status of my delivery.",
        ),
    },
    "product_info": {
        "prices": ("What is the price of the kettle?", "How much is this product?"),
        "stock": (
            "Is the teapot in stock?",
            "Are paper filters available in the shop?",
            "Is that product sold out?",
        ),
        "size and material": (
            "What size is the blue jug?",
            "What material is this product made of?",
            "Can I have details of the scales, such as their dimensions?",
        ),
    },
    "report_problem": {
        "damaged goods": (
            "The teapot came broken, and I want to report it.",
            "I have a complaint: the lid is damaged.",
        ),
        "the wrong item": (
            "You sent the wrong beans.",
            "There is a problem: I received the wrong colour.",
            "These filters are incorrect. Can staff sort it out?",
        ),
        "double charges": (
            "I was charged twice.",
            "There is a duplicate payment on my card.",
            "I want to report a problem with my bill.",
        ),
    },
}


def is_keyword_list(text: str) -> bool:
    """Return whether `text` has long runs of keywords without stop words between them."""

    def measure_longest_run(clause: str, ignored_words: tuple[str, ...] = ()) -> int:
        mask = "".join(
            " " if word in STOP_WORDS else "x"
            for word in split_words(clause)
            if word not in ignored_words
        )
        return max(map(len, mask.split()), default=0)

    stop_words = [word for word in split_words(text) if word in STOP_WORDS]
    has_many_items = len(split_words(text)) >= 5 or len(re.findall(r"[,;/.]\s*\w", text)) >= 2
    clauses = re.split(r"[^\w\s'’-]", text)
    is_sentence = _OPENS_WITH_VERB.match(text) and max(map(measure_longest_run, clauses)) < 5
    return (
        (not stop_words and has_many_items and not is_sentence)
        or (len(stop_words) >= 4 and set(stop_words) <= {"and", "or"})
        or measure_longest_run(text, ignored_words=("and", "or")) > 14
        or any(measure_longest_run(clause) > 7 for clause in clauses)
    )


def find_description_defect(model: KeywordModel, name: str, text: object) -> Feedback | None:
    """Return why `text` cannot be scored as the description of the tool `name`, or None."""
    if not isinstance(text, str) or not split_words(text):
        return Feedback("not_text", "A description must be words in quotes.")
    if len(text.split()) > MAX_WORD_COUNT or len(text) > 20 * MAX_WORD_COUNT:
        return Feedback("too_long", f"Keep a description to {MAX_WORD_COUNT} words.")
    # An English description may come with a translation, which is not scored.
    latin_text = re.sub(r"\w+", lambda word: "" if is_non_latin_text(word[0]) else word[0], text)
    is_list = is_keyword_list(latin_text)
    topic_matches, _ = model.find_matches(
        TOPIC_KEYWORDS[name], {name: _QUOTED_EXAMPLE.sub("", text)}
    )[name]
    has_stop_word = not STOP_WORDS.isdisjoint(split_words(latin_text))
    if latin_text != text and (is_list or not topic_matches or not has_stop_word):
        return Feedback("not_english", ENGLISH_ONLY_MESSAGE)
    if is_list:
        return Feedback(
            "keyword_list",
            "This is a list of keywords, not English sentences. A real model needs sentences that "
            'say what the tool does, such as "Tells the customer whether ...".',
        )
    if topic_matches:
        return None
    if _QUOTED_EXAMPLE.search(text):
        return Feedback(
            "copies_example",
            "A copied request earns nothing: it covers one topic, in one customer's words. Name "
            "the topics that the manager lists for this tool.",
        )
    return Feedback(
        "vague_description",
        "This description names none of the three things that the manager says customers need "
        f"`{name}` for. Name them, in the manager's words if you like.",
    )


def check_descriptions(attempt: Attempt) -> None:
    """Fail unless each description is well formed and enough requests reach the correct tool."""
    descriptions, model = attempt.require_keys(HELD_OUT_REQUESTS), create_keyword_model()
    for name, text in descriptions.items():
        if feedback := find_description_defect(model, name, text):
            raise IncorrectAnswerError(
                feedback,
                call_description=f"{attempt.name}[{format_value(name)}]",
                actual=format_value(text),
            )

    scored_texts = {name: _QUOTED_EXAMPLE.sub("", text) for name, text in descriptions.items()}
    correct_counts = Counter[str]()
    misroutes = Counter[tuple[str, str, str | None]]()
    for name, topics in HELD_OUT_REQUESTS.items():
        for topic, requests in topics.items():
            for request in requests:
                if (chosen_name := model.choose(request, scored_texts)) == name:
                    correct_counts[name] += 1
                else:
                    misroutes[name, topic, chosen_name] += 1
    weakest = min(HELD_OUT_REQUESTS, key=lambda name: correct_counts[name])
    if (
        correct_counts.total() >= MIN_TOTAL_CORRECT
        and correct_counts[weakest] >= MIN_CORRECT_PER_TOOL
    ):
        return
    topic, chosen_name = next(
        (topic, chosen) for (name, topic, chosen), _ in misroutes.most_common() if name == weakest
    )
    summary = f"Requests about {topic} belong to `{weakest}`, and some went to"
    counts = ", ".join(f"{name} {correct_counts[name]}" for name in HELD_OUT_REQUESTS)
    raise IncorrectAnswerError(
        Feedback(
            "misrouted_requests",
            f"{summary} `{chosen_name}`. Give each topic to one description only.",
        )
        if chosen_name
        else Feedback(
            "unrouted_requests",
            f"{summary} no tool. Name each of its topics, there and in no other description.",
        ),
        expected=f"{MIN_TOTAL_CORRECT} of 24 requests, and {MIN_CORRECT_PER_TOOL} of each tool's 8",
        actual=f"{correct_counts.total()} of 24: {counts}",
    )
