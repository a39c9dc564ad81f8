"""The overhead of the agent loop, with a scripted model and a tool that adds two numbers.

A run of N steps is N - 1 calls and an answer. Each peer gets the fastest mock model that it
accepts, with tracing disabled, and an async tool, which avoids a worker thread.
"""

import asyncio
from collections.abc import Callable

import benchmarks.peers  # noqa: F401  (disables the peers' tracing)
from benchmarks.timing import measure_times, print_report
from toolkit import Agent, Dispatcher, ToolCall, tool
from toolkit.models import ScriptedModel

ARGUMENTS = '{"a": 2, "b": 3}'


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def build_toolkit_run(step_count: int) -> Callable:
    model = ScriptedModel([ToolCall("add", ARGUMENTS)] * (step_count - 1) + ["done"])
    agent = Agent(model, Dispatcher([tool(effect="read")(add)]), max_steps=step_count)

    async def run_agent() -> object:
        result = await agent.run("Add.")
        assert (result.text, result.steps, result.responses[-1].value) == ("done", step_count, 5)
        return result

    return run_agent


def build_pausing_run(pause_count: int) -> Callable:
    model = ScriptedModel([ToolCall("add", ARGUMENTS)] * pause_count + ["done"])
    dispatcher = Dispatcher([tool(effect="irreversible")(add)])
    agent = Agent(model, dispatcher, max_steps=pause_count + 1)

    async def run_agent() -> None:
        run = await agent.run("Add.")
        while run.waiting:
            run = await agent.resume(run, {run.waiting[0].id: True})
        assert (run.text, len(run.responses)) == ("done", pause_count)

    return run_agent


def build_openai_agents_run(step_count: int) -> Callable:
    import agents
    from agents.testing.model import assistant_message, function_call

    script = [function_call("add", ARGUMENTS, call_id=f"call_{n}") for n in range(step_count - 1)]
    script.append(assistant_message("done"))

    # The library's scripted model copies the conversation at each step, which would add time.
    class ScriptedOpenAIModel(agents.Model):
        async def get_response(self, system_instructions, input, *args, **kwargs):
            return agents.ModelResponse([script[len(input) // 2]], agents.Usage(), None)

        def stream_response(self, *args, **kwargs):
            raise NotImplementedError

    agent = agents.Agent("bench", model=ScriptedOpenAIModel(), tools=[agents.function_tool(add)])
    config = agents.RunConfig(tracing_disabled=True)

    async def run_agent() -> None:
        result = await agents.Runner.run(agent, "Add.", max_turns=step_count, run_config=config)
        assert (result.final_output, len(result.raw_responses)) == ("done", step_count)
        assert result.new_items[-2].output == 5

    return run_agent


def build_pydantic_ai_run(step_count: int) -> Callable:
    import pydantic_ai as ai
    from pydantic_ai.models.function import FunctionModel

    async def generate_response(messages, info):
        step = len(messages) // 2 + 1
        call = ai.ToolCallPart("add", ARGUMENTS, f"call_{step}")
        # Without `usage`, FunctionModel would spend time estimating it.
        usage = ai.RequestUsage(input_tokens=1, output_tokens=1)
        return ai.ModelResponse([call if step < step_count else ai.TextPart("done")], usage=usage)

    agent = ai.Agent(FunctionModel(generate_response), tools=[add])

    async def run_agent() -> None:
        result = await agent.run("Add.")
        messages = result.all_messages()
        assert (result.output, len(messages)) == ("done", 2 * step_count)
        assert messages[-2].parts[0].content == 5

    return run_agent


def main() -> None:
    builders = {
        "toolkit": build_toolkit_run,
        "openai-agents": build_openai_agents_run,
        "pydantic-ai": build_pydantic_ai_run,
    }
    print_report(
        "A 10-step run", measure_times({name: build(10) for name, build in builders.items()}), "ms"
    )
    long_runs = {
        f"toolkit, {step_count:,} steps": build_toolkit_run(step_count)
        for step_count in (100, 1000)
    }
    print_report("Longer runs", measure_times(long_runs), "ms")
    trace = asyncio.run(build_toolkit_run(200)()).trace
    renderers = {"toolkit, as HTML": trace._repr_html_, "toolkit, as text": trace.__repr__}
    print_report(
        f"Rendering a 200-step trace ({len(trace)} events)", measure_times(renderers), "ms"
    )
    pausing_runs = {f"toolkit, {count} pauses": build_pausing_run(count) for count in (20, 200)}
    print_report("A run that pauses at each step", measure_times(pausing_runs, rounds=3), "ms")
