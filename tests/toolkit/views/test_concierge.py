import threading

from bs4 import BeautifulSoup

from tests.support.widgets import click_button, find_control
from toolkit.views.concierge import concierge
from toolkit.views.traffic import crossings, show_traffic
from toolkit.worlds.travel.line import CapturedMessage


def test_traffic_is_escaped_and_headers_are_searched():
    traffic = [CapturedMessage(True, "POST /<i>", "x-note: <img>", "<img src=x> &amp;")]
    page = BeautifulSoup(show_traffic(traffic, "<img", headers=True).html, "html.parser")
    assert not page.find(["img", "i"])
    assert "<img src=x> &amp;" in page.text
    assert "FOUND in 1 of 1" in crossings(traffic, {"it": "x-note"}).text


def test_widget_books_once_and_stops_its_server():
    before = set(threading.enumerate())
    panel = concierge()
    *_, chat, search, traffic, _ = panel.children
    approve = find_control(panel, "Approve")
    assert "for $900?" in panel.picture.text
    approve.click()
    click_button(panel, "Send the result again")
    assert "reference is B1" in chat.value and "409" in chat.value
    assert "airline" in chat.value and ">B1<" in chat.value and "B2" not in chat.value
    assert "FOUND" not in traffic.value
    search.value = "bowery"
    assert "FOUND in 1 of 3" in traffic.value and ">Bowery</b>" in traffic.value
    find_control(panel, "Product").value = "Travel, all on the agent"
    assert "FOUND" in traffic.value and not approve.disabled
    assert ">M00012345</b>" in traffic.value
    assert not [t for t in set(threading.enumerate()) - before if t.name == "loopback"]
