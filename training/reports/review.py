"""An experiment's verdict, set beside what the notes claim."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agent.experiments.report import Verdict, shown
from ...agent.experiments.run import Conclude
from ...agent.turn import Steps, Turn
from ...core import Citation, SurefootError
from ...jobs import Job, Plan
from ...retrieval import NotesIndex
from .claims import favourite, where_stated
from .comparison import SEED, arm_of, compare, rank

Holds = Callable[[Sequence[Job]], bool | None]
"""Whether the jobs bear a claim out. None if they leave it open."""

_MOST_ARMS = 4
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
    if notes and plans:
        # Runs on other data are worth having even if the notes cannot be searched.
        with suppress(SurefootError):
            claims = yield from _claims(turn, notes, plans, varied)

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


def _claims(
    turn: Turn, notes: NotesIndex, plans: Sequence[Plan], varied: Sequence[str]
) -> Steps[list[tuple[Citation, Holds]]]:
    """On what each run tests by itself, or else on the comparison."""
    specs = [plan.spec.model_dump(mode="json") for plan in plans]
    hypotheses = {plan.hypothesis: spec for plan, spec in zip(plans, specs, strict=True) if plan.hypothesis}
    claims: list[tuple[Citation, Holds]] = []
    turn.context.report("Looking for claims in the notes")
    for hypothesis, spec in hypotheses.items():
        citation = yield from where_stated(turn, notes, hypothesis)
        if citation and all(citation != each for each, _ in claims):
            claims.append((citation, _is_confirmed(spec)))
    names = [name for name in varied if name != SEED]
    alike = [spec for spec in specs if spec.keys() >= {*names}]
    arms = {_in_words(spec, names, alike): arm_of(spec, varied) for spec in alike}
    if not claims and 1 < len(arms) <= _MOST_ARMS and not {"data", "task"} & {*names}:
        found = yield from favourite(turn, notes, list(arms))
        claims += [(found[1], _wins(arms[found[0]], varied))] if found else []
    return claims


def _in_words(spec: dict[str, Any], names: Sequence[str], specs: Sequence[dict[str, Any]]) -> str:
    """Such as "relu activation", "4 heads", and "no dropout" beside "dropout"."""

    def worded(name: str) -> str:
        values, words = {shown(each[name]) for each in specs}, name.replace("_", " ")
        if spec[name] in (0, "none"):
            return f"no {words}"
        return words if len(values) == 2 and "0" in values else f"{shown(spec[name])} {words}"

    return ", ".join(map(worded, names))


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
