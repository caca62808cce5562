"""An experiment's verdict, set beside what the notes claim."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agent.experiments.report import Verdict, shown
from ...agent.experiments.run import Conclude
from ...agent.limits import LimitReached
from ...agent.turn import Steps, Turn
from ...core import Citation, SurefootError
from ...jobs import Job, Plan
from ...retrieval import NotesIndex
from .claims import find_claim
from .comparison import SEED, arm_of, compare, rank

Holds = Callable[[Sequence[Job]], bool | None]
"""Whether the jobs bear a claim out. None if they leave it open."""

_MOST_ARMS, _MOST_CLAIMS = 4, 2
_AGREEMENT = {
    True: "The runs agree.",
    False: "These runs do not agree.",
    None: "These runs do not settle it.",
}


def review(
    notes: NotesIndex | None, turn: Turn, plans: Sequence[Plan], varied: Sequence[str]
) -> Steps[Conclude]:
    """The claims are found before any result is in, so no result can sway the choice."""
    claims: list[tuple[Citation, Holds]] = []
    with suppress(
        SurefootError, LimitReached
    ):  # The jobs have started, and their report is worth having anyway.
        for topic, tests in _questions(plans, varied) if notes else ():
            turn.context.report("Looking for claims in the notes")
            found = (
                notes
                and len(claims) < _MOST_CLAIMS
                and (yield from find_claim(turn, notes, topic, list(tests)))
            )
            if found and all(found.citation != each for each, _ in claims):
                claims.append((found.citation, list(tests.values())[found.statement]))

    def conclude(jobs: Sequence[Job], varied: Sequence[str]) -> Verdict:
        verdict = compare(jobs, varied)
        said = [
            f'Your notes say, in {Path(citation.path).name}: "{" ".join(citation.quote.split())}" [{number}] '
            f"{_AGREEMENT[holds(jobs)]}"
            for number, (citation, holds) in enumerate(claims, 1)
        ]
        closing = [*verdict.closing[:-1], *said, *verdict.closing[-1:]]
        return replace(verdict, closing=closing, citations=[citation for citation, _ in claims])

    return conclude


def _questions(plans: Sequence[Plan], varied: Sequence[str]) -> list[tuple[str, dict[str, Holds]]]:
    """What to search for, and the statements that the notes might make on it, each with its test."""
    specs = [plan.spec.model_dump(mode="json") for plan in plans]
    questions = [
        (plan.hypothesis, {plan.hypothesis: _is_confirmed(spec)})
        for plan, spec in {
            plan.hypothesis: (plan, spec) for plan, spec in zip(plans, specs, strict=True)
        }.values()
        if plan.hypothesis
    ]
    names = [name for name in varied if name != SEED]
    arms = {_in_words(spec, names): arm_of(spec, varied) for spec in specs if spec.keys() >= {*names}}
    if 1 < len(arms) <= _MOST_ARMS and not {"data", "task"} & {*names}:
        statements = {
            f"Training with {words} works better than with {_others(arms, words)}.": _wins(arm, varied)
            for words, arm in arms.items()
        }
        questions.append((f"Which is better, {' or '.join(arms)}, and why?", statements))
    return questions


def _others(arms: Iterable[str], own: str) -> str:
    return " or ".join(arm for arm in arms if arm != own)


def _in_words(spec: dict[str, Any], names: Sequence[str]) -> str:
    parts = ((name.replace("_", " "), spec[name]) for name in names)
    return ", ".join(
        f"no {name}" if value in (0, "none") else f"{name} {shown(value)}" for name, value in parts
    )


def _is_confirmed(spec: dict[str, Any]) -> Holds:
    def holds(jobs: Sequence[Job]) -> bool | None:
        # The model of an eval may have been a job's id only once that job existed.
        alike = (
            job
            for job in jobs
            if all(job.spec.get(k) == v for k, v in spec.items() if k not in (SEED, "model"))
        )
        outcomes = {job.result.get("confirmed") for job in alike}
        return outcomes.pop() if len(outcomes) == 1 else None

    return holds


def _wins(arm: str, varied: Sequence[str]) -> Holds:
    def holds(jobs: Sequence[Job]) -> bool | None:
        ranking = rank(jobs, varied)
        return ranking.arms[0] == arm if ranking.is_clear and arm in ranking.arms else None

    return holds
