"""A payment fixture that logs side effects to a file, to count them across processes.

As a script, it prints "ready", waits for a line on stdin, performs one action in four threads
and prints the results as JSON.
"""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Barrier

from pydantic import BaseModel, SecretStr

from toolkit import Agent, Caller, Context, Dispatcher, ResumeError, Run, ToolCall, tool
from toolkit.models import ScriptedModel

SECRET = "dummy-bank-token-51"
KIM = Caller("kim", "pay")
PAY, REFUND = ToolCall("pay", {"cents": 5}), ToolCall("refund", {"cents": 7})


class Bank(BaseModel):
    token: SecretStr


class PaymentFixture:
    def __init__(self, directory, hang_at="", **options):
        self.directory, self.ledger = Path(directory), Path(directory) / "ledger.db"

        def record_effect(line, bank):
            hang_at_stage("before the effect")
            with (self.directory / "effects").open("a", encoding="utf-8") as file:
                file.write(line + "\n")
            hang_at_stage("after the effect")
            return f"{line} with {bank.token.get_secret_value()}"

        def hang_at_stage(checkpoint):
            if checkpoint == hang_at:
                print("stalled", flush=True)
                time.sleep(60)

        @tool(effect="write", requires="pay")
        def pay(cents: int, bank: Context[Bank], caller: Caller) -> str:
            return record_effect(f"{caller.id} paid {cents}", bank)

        @tool(effect="irreversible", requires="pay")
        def refund(cents: int, bank: Context[Bank], caller: Caller) -> str:
            return record_effect(f"{caller.id} got {cents}", bank)

        contexts = {name: {"token": SECRET} for name in ("pay", "refund")}
        self.hang_at_stage = hang_at_stage
        self.dispatcher = Dispatcher([pay, refund], contexts, ledger=self.ledger, **options)
        script = [[PAY, REFUND, ToolCall("pay", {"cents": 9})], "Done."]
        self.agent = Agent(ScriptedModel(script), self.dispatcher)

    @property
    def effects(self):
        file = self.directory / "effects"
        return file.read_text(encoding="utf-8").splitlines() if file.exists() else []


def run_concurrently(count, action):
    barrier = Barrier(count)

    def run_action(_):
        barrier.wait()
        return action()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run_action, range(count)))


@contextmanager
def start_workers(count, directory, action, argument, hang_at=""):
    """Start `count` worker processes, release them simultaneously, and kill them on exit."""
    command = [sys.executable, __file__, str(directory), action, argument, hang_at]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    workers = [subprocess.Popen(command, **pipes) for _ in range(count)]
    try:
        assert [child.stdout.readline() for child in workers] == ["ready\n"] * count
        for child in workers:
            print(file=child.stdin, flush=True)
        yield workers
    finally:
        for child in workers:
            child.kill()
            child.communicate()


def read_results(workers):
    return [result for child in workers for result in json.loads(child.stdout.readline())]


def main(directory, action, argument, hang_at):
    print("ready", flush=True)
    input()
    payments = PaymentFixture(directory, hang_at)

    def perform_action():
        if action == "approve":
            return payments.dispatcher.approve(argument).text
        if action == "pay":
            return payments.dispatcher.dispatch(PAY, KIM, key=argument).text
        run = Run.from_json(Path(argument).read_bytes())
        try:
            return asyncio.run(payments.agent.resume(run, {run.waiting[0].id: True})).status
        except ResumeError:
            return "rejected"

    payments.hang_at_stage("before the call")
    results = run_concurrently(4, perform_action)
    payments.hang_at_stage("after the call")
    print(json.dumps(results), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
