"""Sampling programs round by round, until enough of them agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from ...core import Agreed, Agreement, Request, Sampling, UserMessage
from ...core.effort import ROUNDS
from ...tools.calculator import calculate
from ..checks.changes import as_code
from ..limits import LimitReached
from ..turn import Steps, Turn
from ..window import Prompt, brief
from .agreement import agree, camps, is_variant
from .examples import Opening
from .guards import IN_WORDS, Guards
from .program import Program
from .prompt import PROGRAM_TOKENS, Brief, complaint, findings, told
from .rehearsal import SILENT, Rehearsal, Stage
from .reply import read_out
from .survey import Survey

_WRITING = Request(start=f"{Opening.PROGRAM}\n```python\n", stop=("```",), max_tokens=PROGRAM_TOKENS)
_SOLVING = "{}\n\nSolve this step by step, in plain sentences, and keep each step short."
_SOLUTION_TOKENS = 380
# Programs from one prompt share their misreadings. A change that rests on a condition gets a second look.
_SECOND_LOOK = "# Must not be changed:"
_TEMPERATURE = 0.7
# A change cannot be taken back, so it takes one more vote of lead, and this many for each program that differs.
_ODDS_FOR_A_CHANGE = 3
_REPAIRABLE = ("tool_failed", "code_failed", "missing")
_SPARE_TOKENS, _FAILURE_CHARS = 60, 300


class Check(Protocol):
    def checked(self, run: Rehearsal, has_seen_prose: bool) -> Steps[Rehearsal]: ...


@dataclass
class Vote:
    turn: Turn
    brief: Brief
    stage: Stage
    check: Check | None = None
    """In place of the usual guards."""
    runs: list[Rehearsal] = field(default_factory=list)
    sampled: int = 0

    def __post_init__(self) -> None:
        self._sizes, self._lead = ROUNDS[self.turn.effort]
        self._round, self._most_tokens = 0, PROGRAM_TOKENS
        self._survey = Survey(self.turn, self.stage)
        self._guards = self.check or Guards(self.turn, self.brief, self.stage, self._survey)
        self._rehearsed: dict[Program, Rehearsal] = {}
        self._repaired: set[Program] = set()
        self._announced: Program | None = None

    def look(self) -> Steps[None]:
        yield from self._survey.look(self.brief.request)

    def winners(self) -> Steps[list[Rehearsal]]:
        """The runs that agree. It raises `LimitReached`, with what to tell the user, if none come to."""
        while not (
            group := self._leaders() or (yield from self._unrepeatable()) or (yield from self._read())
        ):
            if self._is_spent or self._has_failed_alike():
                raise (yield from self._why_not())
            yield from self._sample()
        return group

    def announce(self, group: list[Rehearsal]) -> Steps[Agreement]:
        leader, kept = group[0], {call.id for call, _ in self.turn.results}
        agreement = Agreement(program=leader.program.code, agreed=len(group), sampled=self.sampled)
        reads = tuple(
            {call.id: (call, result) for call, result in leader.calls if call.id not in kept}.values()
        )
        for read in reads:
            self.turn.keep(*read)
        if leader.program != self._announced:
            self._announced = leader.program
            yield Agreed(agreement, reads, tuple(leader.held))
        return agreement

    def carry_out(self, group: list[Rehearsal]) -> Steps[None]:
        """Makes the agreed changes. The programs that agreed then go on with the results, and the rest are out."""
        leader, *others = dict.fromkeys(run.program for run in group)
        self._rehearsed.clear()
        again = {leader: (yield from self.stage.perform(leader, group[0].held))}
        for program in others:
            again[program] = yield from self.stage.rehearse(program)
        for program, run in again.items():
            again[program] = yield from self._guards.checked(run, has_seen_prose=True)
        self.runs, self._lead = [again[run.program] for run in group], min(self._lead, len(group) - 1)

    @property
    def _is_spent(self) -> bool:
        return self._round == len(self._sizes)

    def _leaders(self) -> list[Rehearsal]:
        leaders, *others = camps(self.runs, self.brief.request) or [[]]
        backers = [camp for camp in others if self._backs(camp[0], leaders)]
        others, votes = [camp for camp in others if camp not in backers], sum(map(len, [leaders, *backers]))
        lead, against = votes - max(map(len, others), default=0), sum(map(len, others))
        if leaders and leaders[0].held:
            against += sum(run.error == SILENT for run in self.runs)  # Its condition did not hold.
            if leaders[0].calls and not (
                self.check or self.stage.changes
            ):  # Its first round counts as one vote.
                repeated = max(sum(run in leaders for run in self.runs[: self._sizes[0]]) - 1, 0)
                votes, lead = votes - repeated, lead - repeated
            has_won = lead > max(self._lead, 1) and votes >= _ODDS_FOR_A_CHANGE * against
        else:
            has_won = lead >= max(self._lead, 1) or (self._is_spent and len(leaders) > max(against, 1))
        return leaders if has_won else []

    def _backs(self, run: Rehearsal, leaders: list[Rehearsal]) -> bool:
        """A variant of a call is a vote for making it, in the spelling that two or more share."""
        held = {call.name for call in leaders[0].held}
        is_grave = any(spec.is_marked_destructive for spec in self.stage.tools.values() if spec.name in held)
        return (
            bool(held) and len(leaders) > 1 and not (self.check or is_grave) and is_variant(leaders[0], run)
        )

    def _unrepeatable(self) -> Steps[list[Rehearsal]]:
        """A program that draws lots or reads the clock does not even agree with itself, so it is taken alone."""
        sound = [run for run in self.runs if not run.error]
        if len(sound) < 2 or any(run.changes for run in sound):
            return []
        for run in sound[:2]:
            if agree(run, (yield from self.stage.rehearse(run.program)), self.brief.request):
                return []
        return sound[:1]

    def _read(self) -> Steps[list[Rehearsal]]:
        """Programs that only pick an answer out of prose each do it their own way, and badly. The model reads it."""
        last = [
            run.calls[-1] for run in self.runs if len(run.calls) == 1 and self.stage.is_text(run.calls[-1])
        ]
        if self._round != 1 or len(last) < 2 or any(run.held for run in self.runs) or self.check:
            return []
        text = yield from read_out(self.turn, self.brief, last[:1], last[0][1].text)
        return [Rehearsal(Program(f"print({as_code(last[0][0])})"), last[:1], output=text)] if text else []

    def _has_failed_alike(self) -> bool:
        """Most programs met one limit, or one refusal even after they had been told of it."""
        for (reason, _), count in self._failures().most_common(1):
            is_final = reason not in _REPAIRABLE or (self._round > 1 and reason != "code_failed")
            return is_final and count > max(
                len(self.runs) // 2 if reason == IN_WORDS else len(self.runs) * 2 // 3, 1
            )
        return False

    def _failures(self) -> Counter[tuple[str, str]]:
        """Guesses count as one, whatever was guessed."""
        guess = next((run.error for run in self.runs if run.reason == "missing"), "")
        lines = (
            (run.reason, guess if run.reason == "missing" else run.error) for run in self.runs if run.error
        )
        return Counter((reason, error.rpartition("\n")[2]) for reason, error in lines)

    def _why_not(self) -> Steps[LimitReached]:
        sound = camps(self.runs, self.brief.request)
        unchanged = "" if self.stage.changes else " Nothing was changed."
        failures = self._failures()
        for call, result in (e for run in self.runs if run.reason == "tool_failed" for e in run.calls[-1:]):
            values = list(call.arguments.values())
            # The user named something that no tool knows.
            if (
                result.failure
                and len(values) == 1
                and str(values[0]) in self.brief.request
                and not (yield from self._survey.takers_of(*values))
            ):
                failures, sound = Counter([("tool_failed", result.text)]), []
                break
        else:
            if self._survey.unknown:
                return LimitReached("tool_failed", f"I could not find {self._survey.unknown[0]}.{unchanged}")
        for (reason, error), count in failures.most_common(1):
            if (
                not sound
                or (count > len(sound[0]) and reason == "missing")
                or (2 * count > len(self.runs) and reason != "code_failed")
            ):
                is_ours = reason == "code_failed" or (
                    reason == "tool_failed" and 2 * count <= failures.total()
                )
                opening = "The code did not work. " if is_ours else ""
                return LimitReached(
                    reason, f"{opening}{brief(error, _FAILURE_CHARS).rstrip('.')}.{unchanged}"
                )
        return LimitReached(
            "unsure", f"I am not sure, since the programs that I wrote did not agree.{unchanged}"
        )

    def _sample(self) -> Steps[None]:
        turn = self.turn
        turn.context.budget.take_step()
        turn.context.report("Planning")
        count = self._sizes[self._round]
        samplings = [self._sampling(self.sampled + number) for number in range(count)]
        prompts = yield from self._solved(samplings) if self._sums_differ else self._prompts(count)
        request = replace(
            _WRITING, start=_WRITING.start + self.brief.first_code, max_tokens=self._most_tokens
        )
        if not self.check and any(run.held and run.calls for run in self.runs):
            request = replace(request, start=_WRITING.start + _SECOND_LOOK, max_tokens=PROGRAM_TOKENS)
        replies = yield from turn.sample("plan", request, list(zip(prompts, samplings, strict=True)))
        self._round, self.sampled = self._round + 1, self.sampled + len(prompts)
        if whole := [reply.usage.output_tokens for reply in replies if not reply.cut_off]:
            # One that runs on far past the others is lost in a loop, and the whole batch would wait for it.
            self._most_tokens = min(2 * max(whole) + _SPARE_TOKENS, PROGRAM_TOKENS)
        turn.context.report("Rehearsing")
        for reply in replies:
            program = Program.of(reply, self.stage.tools)
            if program not in self._rehearsed:
                self._rehearsed[program] = yield from self.stage.rehearse(program)
            self.runs.append((yield from self._guards.checked(self._rehearsed[program], self._round > 1)))

    @property
    def _sums_differ(self) -> bool:
        has_data = self.stage.attachments or any(spec != calculate.spec for spec in self.stage.tools.values())
        return not has_data and self._round == 1 and len(camps(self.runs, self.brief.request)) > 1

    def _solved(self, samplings: Sequence[Sampling]) -> Steps[list[Prompt]]:
        """The trouble is then in the reasoning, which goes better in prose. Each program follows its own solution."""
        asked = Prompt([], [UserMessage(_SOLVING.format(self.brief.given.strip()))])
        solutions = yield from self.turn.sample(
            "plan", Request(max_tokens=_SOLUTION_TOKENS), [(asked, each) for each in samplings]
        )
        return [
            self.brief.prompt(self.turn.model, f"Follow this solution:\n{each.text}") for each in solutions
        ]

    def _prompts(self, count: int) -> Steps[list[Prompt]]:
        """Each program that failed is sent back once, alone. The rest are new, and see no other program."""
        model, found = (
            self.turn.model,
            findings(self.stage, self._survey.found, self.runs, self.brief.request),
        )
        failed = {run.program: run for run in self.runs if run.error and run.program not in self._repaired}
        prompts = []
        for run in (
            [run for run in failed.values() if run.program.code][: count - 1 or 1]
            if self.turn.aids.retry
            else []
        ):
            self._repaired.add(run.program)
            prompts.append(self.brief.prompt(model, found, (run.program, (yield from self._complaint(run)))))
        return prompts + [self.brief.prompt(model, found)] * (count - len(prompts))

    def _complaint(self, run: Rehearsal) -> Steps[str]:
        """What one tool refused is often the id that another takes."""
        for call, result in run.calls[-1:]:
            if result.failure and len(call.arguments) == 1:
                takers = yield from self._survey.takers_of(*call.arguments.values())
                return complaint("\n".join(told(self.stage, each) for each in [(call, result), *takers]))
        return complaint(run.error)

    def _sampling(self, number: int) -> Sampling:
        """The first program is the likeliest one."""
        given = self.turn.sampling
        temperature = max(given.temperature, _TEMPERATURE) if number else given.temperature
        return replace(given, temperature=temperature, seed=hash((given.seed, number)) % 2**31)
