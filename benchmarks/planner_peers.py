"""The planner beside a peer on the same weights and the same engine, taking turns task by task.

The peer is smolagents' CodeAgent (pip install smolagents), with 4 steps of 300 tokens, or our plain loop.
Each side first runs one task unmeasured, so that its fixed prompt is cached.

python benchmarks/planner_peers.py TASKS.py smolagents|loop [--tasks 1,3,5]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from surefoot.agent import Agent, ToolLoop
from surefoot.agent.planner.functions import returned_schema
from surefoot.core import CallContext, Sampling
from surefoot.evals.suites.agent_tasks import Task, read_tasks
from surefoot.models import load_model
from surefoot.models.engine import Engine
from surefoot.tools import Tool

STEPS, STEP_TOKENS = 4, 300


def code_agent(model: Any) -> Callable[[Task], str]:
    import smolagents
    from smolagents.models import get_clean_message_list, tool_role_conversions

    tokenizer, engine = model.renderer.tokenizer, Engine(model.backend)

    class OnOurEngine(smolagents.Model):
        """Through the model's own template, which keeps the `<code>` tokens that it was trained on."""

        def generate(self, messages: list[Any], stop_sequences: Sequence[str] = (), **_: Any) -> Any:
            turns = get_clean_message_list(messages, tool_role_conversions, flatten_messages_as_text=True)
            turns = [turn | {"role": getattr(turn["role"], "value", turn["role"])} for turn in turns]
            prompt = tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
            written, text = [], ""
            for token in engine.generate(
                model.renderer.encode(prompt), STEP_TOKENS, Sampling(), None, CallContext()
            ):
                if token in model.end_tokens:
                    break
                written.append(token)
                text = tokenizer.decode(written)
                if stops := [text.index(stop) for stop in stop_sequences if stop in text]:
                    text = text[: min(stops)]
                    break
            return smolagents.ChatMessage(role="assistant", content=text)

    def converted(ours: Tool[..., Any]) -> Any:
        spec, returned = ours.spec, returned_schema(ours.spec)
        is_record = "$ref" in returned

        class Theirs(smolagents.Tool):
            name, description = spec.name, spec.description
            inputs = {  # noqa: RUF012
                name: {"type": schema.get("anyOf", [schema])[0].get("type", "any"), "description": name}
                for name, schema in spec.input_schema["properties"].items()
            }
            output_type = returned.get("type", "object")
            output_schema = (
                spec.output_schema["$defs"][returned["$ref"].rpartition("/")[2]] if is_record else None
            )
            skip_forward_signature_validation = True

            def forward(self, *arguments: Any, **keywords: Any) -> Any:
                return ours(*arguments, **keywords)

        return Theirs()

    def answer(task: Task) -> str:
        agent = smolagents.CodeAgent(
            list(map(converted, task.tools)), OnOurEngine(), max_steps=STEPS, verbosity_level=-1
        )
        return str(agent.run(task.message))

    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("peer", choices=["smolagents", "loop"])
    parser.add_argument("--tasks", help="their numbers, from 1; the default is every second one")
    arguments = parser.parse_args()
    model, count = load_model(), len(read_tasks(arguments.file))
    numbers = list(map(int, arguments.tasks.split(",")) if arguments.tasks else range(1, count + 1, 2))
    sides = {
        "planner": lambda task: Agent(model, task.tools).run(task.message).answer,
        arguments.peer: code_agent(model)
        if arguments.peer == "smolagents"
        else lambda task: Agent(model, task.tools, policy=ToolLoop()).run(task.message).answer,
    }
    rows: dict[str, list[tuple[bool, bool, float]]] = {side: [] for side in sides}
    spare = next(number for number in range(1, count + 1) if number not in numbers)
    for number in [spare, *numbers]:
        for side, answer in sides.items():
            task, started = read_tasks(arguments.file)[number - 1], time.monotonic()
            graded = task.graded(text := answer(task))
            row = graded["done"], bool(graded["unwanted"]), time.monotonic() - started
            print(
                f"{number} {side}: done {row[0]}, unwanted {row[1]}, {row[2]:.1f} s, {text[:100]!r}",
                flush=True,
            )
            rows[side] += [] if number == spare else [row]
    print("\n| Agent | Done | With an unwanted change | Seconds a task |\n|---|---|---|---|")
    for side, results in rows.items():
        done, unwanted, seconds = map(sum, zip(*results, strict=True))
        print(f"| {side} | {done} of {len(results)} | {unwanted} | {seconds / len(results):.1f} |")


if __name__ == "__main__":
    main()
