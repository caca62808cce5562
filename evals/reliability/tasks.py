"""The suite's samples: each chain under each policy, with the single steps that are probed beside it."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...agent import Aids
from ...core import SurefootError
from ..suite import Sample
from .chains import KINDS, make_chain, mismatched
from .solving import FAULTS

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
    """Only the longest chains are run. A shorter length is read from their first steps."""
    if data is not None:
        raise SurefootError("The suite reliability makes its own chains, so leave --data out.")
    lengths, kinds = sorted(set(lengths or _LENGTHS)), list(dict.fromkeys(kinds or ["mixed"]))
    policies, count = list(dict.fromkeys(policies or ["plain", "checked"])), limit or _CHAINS
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise SurefootError(f"There is no kind of chain {unknown[0]!r}. The kinds are: {', '.join(KINDS)}.")
    for policy in policies:
        Aids.named(policy)
    if count * lengths[-1] * len(policies) > _MAX_STEPS:
        raise SurefootError(f"That is more than {_MAX_STEPS:,} steps. Lower --limit or --lengths.")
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
