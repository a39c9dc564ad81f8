import threading

from tests.support.notebooks import read_cells

# The widget and the quiz share no state with the other cells, and `exec` cannot await the model.
SKIPPED_CALLS = ("concierge()", "quiz(", "chosen_model(")


def list_server_threads():
    return {thread for thread in threading.enumerate() if thread.name == "loopback"}


def test_cells_run_twice_book_once_and_leave_no_server_running():
    sources = [
        source
        for kind, source in read_cells("notebooks", "11_hybrid_concierge")
        if kind == "code" and not any(call in source for call in SKIPPED_CALLS)
    ]
    initial_threads, namespace = list_server_threads(), {"__name__": "__main__"}
    for source in sources:
        exec(source, namespace)
        exec(source, namespace)
        assert list_server_threads() == initial_threads
    assert len(namespace["trip_desk"].bookings.rows()) == 1
    assert [message.first_line for message in namespace["trip_traffic"]] == [
        "POST /runs",
        "200 OK",
        "POST /runs/run-1/results",
        "200 OK",
    ]
    for source in reversed(sources):
        exec(source, namespace)
        assert list_server_threads() == initial_threads
