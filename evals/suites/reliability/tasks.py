"""The suite's samples: each chain under each policy, with the single steps that are probed beside it."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....core import SurefootError
from ...suite import Sample
from . import planned
from .chains import KINDS, make_chain, mismatched
from .policies import POLICIES
from .solver import FAULTS

_LENGTHS, _CHAINS, _TRIALS = (1, 2, 5, 10), 30, 3
_MAX_STEPS = 5_000_000
_PROBED_POSITION = 3


def load(
    data: Path | None,
    *,
    seed: int,
    limit: int | None,
    lengths: Sequence[int] | None,
    policies: Sequence[str] | None,
    kinds: Sequence[str] | None,
    trials: int | None,
    faults: float | None,
) -> list[Sample]:
    """Of dictated chains only the longest are run. A shorter length is read from their first steps."""
    if data is not None:
        raise SurefootError("The suite reliability makes its own chains, so leave --data out.")
    kinds = list(dict.fromkeys(kinds or ["mixed" if trials is not None or faults else "planned"]))
    is_planned = any(kind in planned.KINDS for kind in kinds)
    lengths = sorted(set(lengths or (planned.LENGTHS if is_planned else _LENGTHS)))
    policies, count = list(dict.fromkeys(policies or ["plain", "checked"])), limit or _CHAINS
    for what, given, known in [
        ("kind of chain", kinds, [*planned.KINDS, *KINDS]),
        ("policy", policies, POLICIES),
    ]:
        if unknown := [name for name in given if name not in known]:
            raise SurefootError(f"There is no {what} {unknown[0]!r}. Choose from: {', '.join(known)}.")
    if count * lengths[-1] * len(policies) > _MAX_STEPS:
        raise SurefootError(f"That is more than {_MAX_STEPS:,} steps. Lower --limit or --lengths.")
    if is_planned:
        if len(kinds) > 1 or trials or faults:
            raise SurefootError("Self-planned chains take no other kind, and neither --trials nor --faults.")
        return planned.samples(kinds[0], seed, count, lengths, policies)
    samples = []
    for number in range(count):
        kind = kinds[number % len(kinds)]
        task = _task(
            f"{seed} {kind} {number}", kind, lengths[-1], _TRIALS if trials is None else trials, faults or 0
        )
        target = {"chain": number, "kind": kind, "lengths": lengths}
        # The last policy goes first, so that its score is the run's main one.
        samples += [
            Sample(id=f"{policy}-{number}", input=task | {"policy": policy}, target=target, group=policy)
            for policy in reversed(policies)
        ]
    return samples


def _task(seed: str, kind: str, length: int, trials: int, fault_rate: float) -> dict[str, Any]:
    rng = random.Random(seed)
    steps = make_chain(kind, length, rng)
    return {
        "question": steps[0].request,
        "steps": [step.model_dump() for step in steps],
        "faults": [rng.randrange(len(FAULTS)) if rng.random() < fault_rate else None for _ in steps],
        "probes": _probes(kind, trials, random.Random(f"{seed} probes")) if trials else [],
    }


def _probes(kind: str, trials: int, rng: random.Random) -> list[dict[str, Any]]:
    """One step after a given history: in several wordings, after mistakes, and with a failing tool."""
    *history, step = make_chain(kind, _PROBED_POSITION + 1, rng)
    requests = step.reworded(trials, rng)
    cases = [
        *(("trial", history, request, None) for request in requests),
        ("after_mistakes", mismatched(history, rng), requests[0], None),
        ("fault", history, requests[0], rng.randrange(len(FAULTS))),
    ]
    return [
        {
            "probe": name,
            "history": [each.model_dump() for each in earlier],
            "step": step.model_dump() | {"request": request},
            "fault": fault,
        }
        for name, earlier, request, fault in cases
    ]
