"""What LoRA buys on unseen tools: python benchmarks/finetuning.py BFCL_FOLDER [--keep FOLDER]

BFCL's items are split so that no function's name is on both sides. One side is written as chat JSONL and trained
on, briefly. The other is put to the tool loop, before and after, with its aids and without. Each
function gives a made-up number, and a task is solved if its one call is right by BFCL's rules and the answer
states that number.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from surefoot.agent import Agent, Aids, Limits, ToolLoop
from surefoot.agent.loop import DEFAULT_INSTRUCTIONS
from surefoot.core import (
    AssistantMessage,
    CallContext,
    Message,
    Model,
    SystemMessage,
    ToolCall,
    ToolMessage,
    ToolResult,
    UserMessage,
)
from surefoot.evals.scoring.scorers import numbers_in
from surefoot.evals.statistics import Estimate, estimate, paired_difference
from surefoot.evals.suite import Sample
from surefoot.evals.suites.bfcl import BFCL, Described
from surefoot.evals.suites.bfcl_checker import mismatch
from surefoot.models import load_model
from surefoot.training import Row, TrainSpec, train
from surefoot.training.data.chats import Chat
from surefoot.training.spec import FINETUNE_BASE

CATEGORIES = ("simple_python", "multiple", "irrelevance")
HELD_OUT_SHARE = 0.4
STEPS, BATCH_SIZE = 80, 2
LIMITS = Limits(steps=4, tokens=400, seconds=3600)
MIN_GAIN = 0.2


@dataclass(frozen=True)
class Answering(Described):
    number: int

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        return ToolResult(text=str(self.number))


def tools_of(sample: Sample) -> Answering:
    return Answering(sample.input["functions"], Random(sample.id).randrange(101, 100_000))


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Items that share a function's name fall on one side."""
    groups: list[set[str]] = []
    for names in map(names_of, samples):
        groups = [g for g in groups if not g & names] + [names.union(*(g for g in groups if g & names))]
    held_out = {name for g in groups if Random(min(g)).random() < HELD_OUT_SHARE for name in g}
    return [s for s in samples if not names_of(s) & held_out], [s for s in samples if names_of(s) & held_out]


def names_of(sample: Sample) -> set[str]:
    return {function["name"] for function in sample.input["functions"]}


def as_chat(sample: Sample) -> Chat:
    tools = tools_of(sample)
    messages: list[Message] = [SystemMessage(DEFAULT_INSTRUCTIONS), UserMessage(sample.input["question"])]
    if not sample.target["calls"]:
        return Chat([*messages, AssistantMessage("None of my tools can do that.")], tools.list_tools())
    [(name, accepted)] = sample.target["calls"][0].items()
    [order] = {tuple(s.input_schema["properties"]) for s in tools.list_tools() if s.name == name}
    call = ToolCall(
        name=name, arguments=first_accepted({k: accepted[k] for k in order if k in accepted}), id="1"
    )
    messages += [AssistantMessage(calls=(call,)), ToolMessage(str(tools.number), call.id, name)]
    return Chat([*messages, AssistantMessage(f"The result is {tools.number}.")], tools.list_tools())


def first_accepted(value: Any) -> Any:
    """An answer lists the accepted values of each key, with "" among them if the key may be left out."""
    if isinstance(value, dict):
        return {key: first_accepted(options[0]) for key, options in value.items() if "" not in options}
    return list(map(first_accepted, value)) if isinstance(value, list) else value


def attempt(model: Model, policy: str, sample: Sample) -> dict[str, Any]:
    tools, expected = tools_of(sample), sample.target["calls"]
    plain = {"policy": ToolLoop(), "aids": Aids.named(policy)} if policy == "plain" else {}
    answer = Agent(model, [tools], limits=LIMITS, **plain).run(sample.input["question"])
    calls = [call.model_dump() for call in answer.tool_calls]
    schemas = {function["name"]: function["parameters"] for function in sample.input["functions"]}
    shown = {"id": sample.id, "calls": calls, "answer": answer.answer}
    if not expected:
        return shown | {"No call when no tool fits": not calls}
    has_number = answer.status == "answered" and tools.number in numbers_in(answer.answer)
    is_solved = has_number and mismatch(calls, expected, schemas) is None
    return shown | {
        "Task solved": is_solved,
        f"Task solved: {sample.group}": is_solved,
        "First call right": mismatch(calls[:1], expected, schemas) is None,
    }


def measure(name: str, policy: str, samples: Sequence[Sample], log: Path) -> list[dict[str, Any]]:
    if not log.exists():
        model = load_model(name)
        with ThreadPoolExecutor(model.batch_size) as pool:
            log.write_text(json.dumps(list(pool.map(lambda s: attempt(model, policy, s), samples)), indent=1))
    return json.loads(log.read_text())


def report(before: Sequence[dict[str, Any]], after: Sequence[dict[str, Any]]) -> dict[str, Estimate]:
    print("| Held-out items | n | Before | After | Gain in points (95% interval) |\n|---|---|---|---|---|")
    gains = {}
    for metric in sorted({key for row in before for key, value in row.items() if isinstance(value, bool)}):
        old, new = ([row[metric] for row in rows if metric in row] for rows in (before, after))
        gain = gains[metric] = paired_difference(old, new)
        shares = f"{estimate(old).value:.1%} | {estimate(new).value:.1%}"
        interval = f"{100 * gain.value:+.1f} ({100 * gain.low:+.0f} to {100 * gain.high:+.0f})"
        print(f"| {metric} | {gain.n} | {shares} | {interval} |")
    return gains


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bfcl", type=Path)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the data, the run and every reply; it resumes"
    )
    arguments = parser.parse_args()
    trained_on, held_out = split(BFCL.load(arguments.bfcl, kinds=CATEGORIES))
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        (data := folder / "chats.jsonl").write_text("".join(f"{as_chat(s).as_line()}\n" for s in trained_on))
        started = time.process_time()
        spec = TrainSpec(task="finetune", data=(str(data),), steps=STEPS, batch_size=BATCH_SIZE)
        trained = train(spec, folder, on_row=print_row)
        print(
            f"{len(trained_on)} conversations, {time.process_time() - started:.0f} CPU seconds: {trained.metrics}\n"
        )
        models, gains = {"before": FINETUNE_BASE, "after": str(trained.checkpoint)}, {}
        for policy in ("plain", "checked"):
            print(f"\nPolicy: {policy}")
            runs = [
                measure(m, policy, held_out, folder / f"{when}-{policy}.json") for when, m in models.items()
            ]
            gains[policy] = report(*runs)
    print(f"\nTarget: {100 * MIN_GAIN:.0f} points more tasks solved, with the default policy")
    return int(gains["checked"]["Task solved"].value < MIN_GAIN)


def print_row(row: Row) -> None:
    print(f"step {row.step}: train_loss {row.train_loss:.3f}, val_loss {row.val_loss}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
