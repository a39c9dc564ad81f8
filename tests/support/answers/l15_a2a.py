import json
from functools import partial
from urllib.parse import urlparse

from tests.support.answer_bank import add_correct, add_hardcoded, add_incorrect
from toolcourse.checks.l15_a2a import CANCELED, COMPLETED, FAILED, INPUT_REQUIRED, REJECTED


def build_skill(tag, **changes):
    return {
        "id": tag,
        "name": tag,
        "description": "Flowers.",
        "tags": (tag.title(), "x"),
        **changes,
    }


INTERFACE = {
    "protocolVersion": "1.0",
    "protocolBinding": "JSONRPC",
    "url": "https://florist.example/a2a",
}
CARD = {
    "skills": [build_skill("delivery"), build_skill("bouquet")],
    "name": "꽃집",
    "description": "Flowers.",
    "version": "2",
    "supportedInterfaces": (INTERFACE,),
    "capabilities": {},
    "defaultInputModes": ["text/plain"],
    "defaultOutputModes": ["text/plain"],
    "provider": {"organization": "Florist", "url": "https://florist.example"},
}
add_correct("florist_card")(CARD)
add_correct("florist_card")(CARD | {"capabilities": {"streaming": False, "extensions": []}})
COMBINED_SKILL = build_skill("delivery", tags=["delivery", "bouquet"])
add_correct("florist_card")(CARD | {"skills": [build_skill("bouquet"), COMBINED_SKILL]})
for feedback_id, change in [
    ("token_on_card", {"description": "Sign in with dummy-florist-token."}),
    ("unsupported_capability", {"capabilities": {"streaming": True}}),
    ("incorrect_interface", {"supportedInterfaces": [{**INTERFACE, "protocolVersion": 1.0}]}),
    ("incorrect_modes", {"defaultInputModes": "text/plain"}),
    (
        "security_field",
        {"securitySchemes": {"a": {"httpAuthSecurityScheme": {"scheme": "bearer"}}}},
    ),
    ("private_skill", {"skills": [*CARD["skills"], build_skill("payroll")]}),
    ("incorrect_skills", {"skills": [COMBINED_SKILL]}),
    ("incorrect_skills", {"skills": [COMBINED_SKILL, build_skill("wages")]}),
    ("tags_type", {"skills": [build_skill("bouquet", tags="bouquet"), build_skill("delivery")]}),
    (
        "duplicate_skill_id",
        {"skills": [build_skill("bouquet", id="a"), build_skill("delivery", id="a")]},
    ),
]:
    add_incorrect("florist_card", feedback_id)(CARD | change)
add_hardcoded("florist_card")(CARD | {"skills": [build_skill("cake")]})


def is_same_origin(url, origin):
    return urlparse(url)[:2] == urlparse(origin)[:2]


def has_matching_skill(tags, skills):
    return any(all(tag in skill["tags"] for tag in tags) for skill in skills)


def choose_url(
    tags,
    cards,
    accepts_url=is_same_origin,
    accepts_skills=has_matching_skill,
    bindings=("JSONRPC",),
    max_interface_count=None,
):
    urls = (
        interface["url"]
        for origin, card in cards.items()
        for interface in card["supportedInterfaces"][:max_interface_count]
        if accepts_skills(tags, card["skills"])
        and interface["protocolBinding"] in bindings
        and accepts_url(interface["url"], origin)
    )
    return next(urls, None)


add_correct("choose_agent")(choose_url)
add_correct("choose_agent")(
    partial(choose_url, accepts_url=lambda url, origin: f"{url}/".startswith(f"{origin}/"))
)
for feedback_id, change in [
    ("foreign_origin", {"accepts_url": lambda url, origin: True}),
    ("similar_origin", {"accepts_url": str.startswith}),
    ("similar_origin", {"accepts_url": lambda a, b: urlparse(a).hostname == urlparse(b).hostname}),
    ("url_without_path", {"accepts_url": lambda url, origin: url.startswith(f"{origin}/")}),
    ("missing_tag", {"accepts_skills": lambda tags, skills: has_matching_skill(tags[:1], skills)}),
    (
        "tags_across_skills",
        {"accepts_skills": lambda tags, skills: all(has_matching_skill([t], skills) for t in tags)},
    ),
    ("incorrect_binding", {"bindings": ("JSONRPC", "GRPC")}),
    ("interface_order", {"max_interface_count": 1}),
]:
    add_incorrect("choose_agent", feedback_id)(partial(choose_url, **change))
add_hardcoded("choose_agent")(
    lambda tags, cards: "https://a.example/a2a" if tags == ["cake"] else None
)

VERDICTS = {COMPLETED: "done", INPUT_REQUIRED: "question"}
VERDICTS |= dict.fromkeys([FAILED, CANCELED, REJECTED], "stopped")


def reduce_events(events, default_verdict="unknown", append=None, status_index=-1, parts=None):
    def join_parts(container):
        return "".join(part["text"] for part in container.get("parts", [])[:parts])

    text = ""
    for new in (event["artifactUpdate"] for event in events if "artifactUpdate" in event):
        text = text * (new.get("append", False) if append is None else append) + join_parts(
            new["artifact"]
        )
    statuses = [event["statusUpdate"]["status"] for event in events if "statusUpdate" in event]
    status = (statuses or [{}])[status_index]
    verdict = VERDICTS.get(status.get("state"), default_verdict)
    return [
        verdict,
        {"done": text, "unknown": ""}.get(verdict, join_parts(status.get("message", {}))),
    ]


add_correct("follow_task")(reduce_events)
for feedback_id, change in [
    ("unfinished_stream", {"default_verdict": "stopped"}),
    ("append_absent", {"append": True}),
    ("append_true", {"append": False}),
    ("stale_status", {"status_index": 0}),
    ("several_parts", {"parts": 1}),
]:
    add_incorrect("follow_task", feedback_id)(partial(reduce_events, **change))


def build_with_substitution(old, new):
    """Return an answer that reads `old` as `new` in the JSON text of the events."""
    return lambda events: reduce_events(json.loads(json.dumps(events).replace(old, new)))


add_incorrect("follow_task", "append_false")(build_with_substitution("false", "true"))
add_incorrect("follow_task", "auth_required")(build_with_substitution("AUTH_", "INPUT_"))


@add_incorrect("follow_task", "missing_artifact")
def fall_back_to_status_message(events):
    verdict, text = reduce_events(events)
    if verdict == "done" and not text:
        text = build_with_substitution("COMPLETED", "FAILED")(events)[1]
    return verdict, text


add_hardcoded("follow_task")(lambda events: ("done", "C1"))


def complete_task(remote, request, answers, limit=3, key="id", default_answer=None, cancels=True):
    task = remote.send(request)
    for _ in range(limit):
        if task["status"]["state"] != INPUT_REQUIRED:
            break
        answer = answers.get(task["status"]["message"]["parts"][0]["text"], default_answer)
        if answer is None:
            break
        task = remote.send(text=answer, task_id=task.get(key))
    if task["status"]["state"] != INPUT_REQUIRED:
        return task["status"]["state"]
    if cancels:
        remote.cancel(task["id"])
    return CANCELED


add_correct("see_task_through")(complete_task)
for feedback_id, change in [
    ("answer_message", {"key": "taskId"}),
    ("answer_message", {"key": "contextId"}),
    ("second_question", {"limit": 1}),
    ("three_answers", {"limit": 2}),
    ("answer_limit", {"limit": 4}),
    ("answer_limit", {"limit": 99}),
    ("unknown_question", {"default_answer": "Any"}),
    ("unknown_question", {"cancels": False}),
]:
    add_incorrect("see_task_through", feedback_id)(partial(complete_task, **change))
add_incorrect("see_task_through", "first_message")(
    lambda r, text, answers: complete_task(r, f"{text} {answers}", answers)
)
add_incorrect("see_task_through", "empty_answer")(
    lambda remote, request, answers: complete_task(
        remote, request, {q: a for q, a in answers.items() if a}
    )
)
add_hardcoded("see_task_through")(lambda remote, request, answers: COMPLETED)
