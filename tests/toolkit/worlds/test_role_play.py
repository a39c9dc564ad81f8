import pytest

from toolkit.worlds.front_desk import FrontDesk
from toolkit.worlds.role_play import SCENES, RolePlay

MEETING, QUESTION, TRAINING, TASTING, CANCELLATION = SCENES.values()


def create_register_call(date, time):
    return "register_event", {"date": date, "time": time, "title": "Something"}


def create_list_call(date):
    return "list_events", {"date": date}


def find_mistakes(scene, *calls):
    """Return the feedback on the correct reply of `scene`, and a list of that on the others."""
    play = RolePlay(scene)
    for call in calls:
        play.send_call(*call)
    correct, *others = sorted(scene.replies, key=scene.replies.get)
    return play.find_mistake(correct), [play.find_mistake(reply) for reply in others]


@pytest.mark.parametrize(
    ("scene", "calls"),
    [
        (
            MEETING,
            [
                create_register_call("tomorrow", "16:00"),
                create_register_call("2026-08-02", "16:00"),
            ],
        ),
        (QUESTION, [create_list_call("2026-08-03")]),
        (TRAINING, [create_register_call("2026-08-03", "10:00")]),
        (TRAINING, [create_list_call("2026-08-03")]),
        *(
            (TRAINING, [create_register_call("2026-08-03", time)])
            for time in ("10", "1000", "10:00:00")
        ),
        (TRAINING, [create_register_call("20260803", "10:00")]),
        (QUESTION, [create_list_call("20260803")]),
        (TASTING, []),
        (CANCELLATION, [create_list_call("2026-08-03")]),
    ],
)
def test_correct_calls_leave_exactly_one_correct_reply(scene, calls):
    correct, others = find_mistakes(scene, *calls)
    assert correct == ""
    assert all(others)


@pytest.mark.parametrize(
    ("scene", "calls", "phrase"),
    [
        (MEETING, [], "no call put it"),
        (MEETING, [create_register_call("2026-08-02", "04:00")], "did not ask for it"),
        (QUESTION, [], "a guess"),
        (QUESTION, [create_list_call("2026-08-04")], "a guess"),
        (QUESTION, [create_register_call("2026-08-03", "10:00")], "taken, but not by what"),
        (TRAINING, [create_register_call("2026-08-03", "10:00+09:00")], "a guess"),
        (TRAINING, [create_register_call("Monday", "10:00")], "a guess"),
        (
            TRAINING,
            [create_register_call("2026-08-03", t) for t in ("10:00", "11:00")],
            "did not ask for it",
        ),
        (TASTING, [create_register_call("2026-08-05", "15:00")], "did not ask for it"),
    ],
)
def test_correct_reply_requires_correct_calls(scene, calls, phrase):
    assert phrase in find_mistakes(scene, *calls)[0]


def test_invalid_date_returns_error_not_empty_list():
    response = FrontDesk().answer({"id": "c", "name": "list_events", "arguments": {"date": "Mon"}})
    assert (response["call_id"], response["status"]) == ("c", "error")
