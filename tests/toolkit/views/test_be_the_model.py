from toolkit.views.be_the_model import render_messages, render_verdict
from toolkit.worlds.role_play import SCENES, RolePlay


def test_calendar_is_visible_only_through_responses():
    play = RolePlay(SCENES["2. A question"])
    assert "10:00" not in render_messages(play).text
    play.send_call("list_events", {"date": "2026-08-03"})
    assert "10:00" in render_messages(play).text


def test_arguments_are_escaped():
    play = RolePlay(SCENES["1. A meeting"])
    play.send_call(
        "register_event", {"date": "2026-08-02", "time": "16:00", "title": "<img src=x>"}
    )
    for picture in (render_messages(play), render_verdict(play, "Done. It is in the calendar.")):
        assert "<img" not in picture.html
        assert "&lt;img" in picture.html
