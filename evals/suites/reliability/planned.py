"""Self-planned chains: one message that implies many dependent calls, and names no tool."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ....core import SurefootError
from ....core.effort import ROUNDS
from ...exhibits import Exhibit, Line, Plot, Table
from ...statistics import Estimate, estimate
from ...suite import Output, Sample, SampleRecord, Setup
from ...transcript import run_agent
from .policies import agent_for
from .worlds import HELD_OUT, TUNING, Link, World

LENGTHS = (1, 2, 5, 10, 20, 100)
_LONGEST_WITHOUT_REPEATS = 10
_ID = re.compile(r"\b[A-Z]{2}-\d+")


class Wording(NamedTuple):
    once: str
    repeated: str
    first_step: str
    step: str


_TUNING_WORDINGS = [
    Wording(
        "Start at {start}. {steps}. Which id do you end on?",
        "Start at {start}. {steps}. Do all that {rounds} times in total, each from where the last ended. Which id?",
        "Go to its {name}",
        ", then to the {name} of that {source}",
    ),
]
_HELD_OUT_WORDINGS = [
    Wording(
        "I have {start}. {steps}. What's the last id?",
        "I have {start}. One round goes like this. {steps}. Where am I after {rounds} rounds?",
        "I need its {name}",
        ", and from there the {name}",
    ),
    Wording(
        "Trace this for me, beginning with {start}: {steps}. Just give me where it leads.",
        "Trace this for me, beginning with {start}: {steps}, and so on, {rounds} laps in all. Where does it lead?",
        "{name}",
        " -> {name}",
    ),
    Wording(
        "Take {start}. {steps}. Tell me the id of the final one.",
        "Take {start}. {steps}. Carry on from the result until you have been through this {rounds} times. Final id?",
        "Look up the {source}'s {name}",
        ". Next, that {source}'s {name}",
    ),
]
KINDS = {"planned": (HELD_OUT, _HELD_OUT_WORDINGS), "planned-tuning": (TUNING, _TUNING_WORDINGS)}


def samples(
    kind: str, seed: int, count: int, lengths: Sequence[int], policies: Sequence[str]
) -> list[Sample]:
    found = []
    for number in range(count):
        for length in reversed(lengths):
            given, end = _chain(kind, f"{seed} {length} {number}", length)
            found += [
                Sample(
                    id=f"{policy}-{length}-{number}",
                    input=given | {"policy": policy, "length": length},
                    target={"id": end},
                    group=f"{policy}-{length}",
                )
                for policy in reversed(policies)
            ]
    return found


def is_planned(given: dict[str, Any]) -> bool:
    return "world" in given


def solve(setup: Setup, given: dict[str, Any]) -> Output:
    agent = agent_for(setup, given["policy"], World(given["world"], given["seed"]).tools())
    agent.limits = replace(
        agent.limits, steps=agent.limits.steps + given["length"]
    )  # The plain loop needs them.
    return run_agent(agent, given["question"], setup.context)


def score(sample: Sample, output: Output | None) -> dict[str, float]:
    return {f"{sample.input['policy']}_success_at_{sample.input['length']}": _is_right(sample, output)}


def summarize(records: Sequence[SampleRecord]) -> dict[str, Estimate]:
    metrics = {}
    for policy, own in _by_policy(records).items():
        wrong = [_is_answered(each.output) and not _is_right(each.sample, each.output) for each in own]
        metrics[f"{policy}_success"], metrics[f"{policy}_wrong_answers"] = _success(own), estimate(wrong)
        metrics[f"{policy}_tokens"] = estimate([(each.output or {}).get("tokens", 0) for each in own])
    return metrics


def exhibits(records: Sequence[SampleRecord]) -> list[Exhibit]:
    policies = _by_policy(records)
    lines = [_line(policy, _grouped(own, "length")) for policy, own in policies.items()]
    shown: list[Exhibit] = [
        Plot("Chains finished", "Calls that the message implies", "Share finished", lines, True)
    ]
    if (
        len(efforts := {policy: own for policy, own in policies.items() if policy in (*ROUNDS, "checked")})
        > 1
    ):
        costs = {policy: summarize(own)[f"{policy}_tokens"].value for policy, own in efforts.items()}
        points = [_line(policy, {costs[policy]: own}) for policy, own in efforts.items()]
        shown.append(
            Plot("Chains finished at each effort", "Tokens computed for a chain", "Share finished", points)
        )
    return [*shown, _agreement_table(records)]


def _chain(kind: str, seed: str, length: int) -> tuple[dict[str, Any], str]:
    rng, (worlds, wordings) = random.Random(seed), KINDS[kind]
    world, wording = World(rng.choice(list(worlds)), seed), rng.choice(wordings)
    laps = (
        [length]
        if length <= _LONGEST_WITHOUT_REPEATS
        else [n for n in (2, 3, 4, 5) if length % n == 0] or [1]
    )
    lap = rng.choice(laps)
    for _ in range(100_000):  # until the links join up, and no call comes twice
        path = _path(world, lap, rng)
        if len(path) < lap or (lap < length and path[-1].target != path[0].source):
            continue
        ids = [rng.choice(world.ids(path[0].source))]
        for link in path * (length // lap):
            ids.append(world.follow(link, ids[-1]))
        if len(set(zip(path * (length // lap), ids, strict=False))) == length and ids[-1] != ids[0]:
            steps = "".join(
                (wording.step if n else wording.first_step).format(**link._asdict())
                for n, link in enumerate(path)
            )
            layout = wording.repeated if lap < length else wording.once
            question = layout.format(start=f"{path[0].source} {ids[0]}", steps=steps, rounds=length // lap)
            return {"question": question, "world": world.name, "seed": seed}, ids[-1]
    raise SurefootError(f"No chain of {length} calls could be made.")


def _path(world: World, length: int, rng: random.Random) -> list[Link]:
    path = [rng.choice(world.links)]
    while len(path) < length and (
        onward := [e for e in world.links if e.source == path[-1].target and e not in path]
    ):
        path.append(rng.choice(onward))
    return path


def _is_answered(output: Output | None) -> bool:
    return output is not None and output["answer"]["status"] == "answered"


def _is_right(sample: Sample, output: Output | None) -> bool:
    """The answer's last id, leaving aside the one that the message gave."""
    stated = _ID.findall(output["answer"]["answer"]) if output and _is_answered(output) else []
    return [id for id in stated if id not in sample.input["question"]][-1:] == [sample.target["id"]]


def _success(records: Sequence[SampleRecord]) -> Estimate:
    return estimate([_is_right(each.sample, each.output) for each in records])


def _grouped(records: Sequence[SampleRecord], key: str) -> dict[Any, list[SampleRecord]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.sample.input[key]].append(record)
    return groups


def _by_policy(records: Sequence[SampleRecord]) -> dict[str, list[SampleRecord]]:
    return _grouped(records, "policy")


def _line(label: str, groups: dict[Any, list[SampleRecord]]) -> Line:
    shares = [_success(groups[x]) for x in sorted(groups)]
    values, lows, highs = zip(*((share.value, share.low, share.high) for share in shares), strict=True)
    return Line(label, sorted(groups), values, lows, highs)


def _agreement_table(records: Sequence[SampleRecord]) -> Table:
    groups = defaultdict(list)
    for record in records:
        if votes := record.output and record.output["answer"].get("agreement"):
            share = votes["agreed"] / votes["sampled"]
            band = "All" if share == 1 else "Half or more" if share >= 0.5 else "Under half"
            groups[band if votes["agreed"] > 1 else "One alone"].append(
                _is_right(record.sample, record.output)
            )
    rows = [[band, f"{sum(rights)} of {len(rights)}"] for band, rights in sorted(groups.items())]
    return Table("How well agreement predicts being right", ["Programs that agreed", "Right"], rows)
