"""Serves answers from a separate process, as the grader's worker does, but without a notebook."""

import os
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module

from tests.support.answer_bank import CORRECT, HARDCODED, INCORRECT
from tests.support.notebooks import ROOT
from toolcourse.grading.execution.rpc.answer_endpoint import AnswerEndpoint
from toolcourse.grading.execution.rpc.channel import Channel, ChannelError
from toolkit.course.attempt import execute_source


def list_bank_answers(name):
    """Return every answer that the banks hold for the exercise `name`."""
    for path in sorted((ROOT / "tests/support/answers").glob("l*.py")):
        import_module(f"tests.support.answers.{path.stem}")
    return [*CORRECT[name], *(answer for answer, _ in INCORRECT[name]), *HARDCODED[name]]


@contextmanager
def start_answer_server():
    """Yield a channel that accepts `["bank", name, index]` and `["source", text]`.

    After either message, the server executes the requests of one check on that answer.
    """
    (parent_read, child_write), (child_read, parent_write) = os.pipe(), os.pipe()
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, cwd=ROOT, stdin=child_read, stdout=child_write) as process:
        os.close(child_read)
        os.close(child_write)
        channel = Channel(parent_read, parent_write)
        try:
            yield channel
        finally:
            process.kill()
            channel.close()


def serve_answers():
    channel = Channel(os.dup(0), os.dup(1))
    os.dup2(2, 1)
    try:
        while True:
            match channel.receive():
                case ["bank", name, index]:
                    answer = list_bank_answers(name)[index]
                case ["source", text]:
                    answer = execute_source(text, "answer")
            AnswerEndpoint(channel, answer).serve()
    except ChannelError:
        return


if __name__ == "__main__":
    serve_answers()
