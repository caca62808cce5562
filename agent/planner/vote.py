"""Sampling programs round by round, until enough of them agree."""

from collections import Counter
from dataclasses import dataclass, field, replace

from ...core import Agreed, Agreement, Request, Sampling
from ...core.effort import ROUNDS
from ..limits import LimitReached
from ..turn import Outcome, Steps, Turn
from ..window import brief
from .agreement import agree, camps
from .examples import Opening, look
from .guards import Guards
from .program import Program
from .prompt import PROGRAM_TOKENS, Brief, findings, surveyed
from .rehearsal import Rehearsal, Stage
from .survey import Survey

_WRITING = Request(start=f"{Opening.PROGRAM}\n```python\n", stop=("```",), max_tokens=PROGRAM_TOKENS)
_TEMPERATURE = 0.7
_LOOK_TOKENS, _FAILURE_CHARS = 48, 300


@dataclass
class Vote:
    turn: Turn
    brief: Brief
    stage: Stage
    runs: list[Rehearsal] = field(default_factory=list)
    sampled: int = 0

    def __post_init__(self) -> None:
        self._sizes, self._lead = ROUNDS[self.turn.effort]
        self._round = 0
        self._guards = Guards(self.turn, self.brief, self.stage)
        self._survey: list[Outcome] = []
        self._announced: Program | None = None

    def look(self) -> Steps[None]:
        request = Request(start=f"{Opening.LOOK}\n", stop=("\n",), max_tokens=_LOOK_TOKENS)
        reply = yield from self.turn.generate("plan 0", self.brief.prompt(self.turn.model), request)
        line = reply.text.removeprefix(Opening.LOOK).strip().partition("\n")[0]
        # A line that was cut off still holds whole calls.
        line = line.rpartition(";")[0] if reply.cut_off else line
        self._survey = yield from Survey(self.stage, self.brief.request).run(line)
        self.brief = replace(self.brief, look=look(line))

    def winners(self) -> Steps[list[Rehearsal]]:
        """The runs that agree. It raises `LimitReached`, with what to tell the user, if none come to."""
        while not (group := self._leaders() or (yield from self._unrepeatable())):
            if self._is_spent or self._shared_failure():
                raise self._why_not()
            yield from self._sample()
        return group

    def announce(self, group: list[Rehearsal]) -> Steps[Agreement]:
        leader, kept = group[0], {call.id for call, _ in self.turn.results}
        agreement = Agreement(program=leader.program.code, agreed=len(group), sampled=self.sampled)
        reads = tuple({call.id: (call, result) for call, result in leader.calls if call.id not in kept}.values())
        for read in reads:
            self.turn.keep(*read)
        if leader.program != self._announced:
            self._announced = leader.program
            yield Agreed(agreement, reads, tuple(leader.held))
        return agreement

    def carry_out(self, group: list[Rehearsal]) -> Steps[None]:
        """Makes the agreed changes. The programs that agreed then go on with the results, and the rest are out."""
        leader, *others = dict.fromkeys(run.program for run in group)
        again = {leader: (yield from self.stage.perform(leader, group[0].held))}
        for program in others:
            again[program] = yield from self.stage.rehearse(program)
        for program, run in again.items():
            again[program] = yield from self._guards.checked(run, has_seen_results=True)
        self.runs, self._lead = [again[run.program] for run in group], min(self._lead, len(group) - 1)

    @property
    def _is_spent(self) -> bool:
        return self._round == len(self._sizes)

    def _leaders(self) -> list[Rehearsal]:
        leaders, *others = camps(self.runs, self.brief.request) or [[]]
        rivals, lead = max(map(len, others), default=0), self._lead
        if leaders and leaders[0].held:  # All that would change nothing are against, whatever they print.
            rivals, lead = max(rivals, sum(len(each) for each in others if not each[0].held)), lead + 1
        elif self._is_spent and len(leaders) > 1:
            lead = 1
        return leaders if len(leaders) - rivals >= lead else []

    def _unrepeatable(self) -> Steps[list[Rehearsal]]:
        """A program that draws lots or reads the clock does not even agree with itself, so it is taken alone."""
        sound = [run for run in self.runs if not run.error]
        if len(sound) < 2 or any(run.changes for run in sound):
            return []
        for run in sound[:2]:
            if agree(run, (yield from self.stage.rehearse(run.program)), self.brief.request):
                return []
        return sound[:1]

    def _shared_failure(self) -> bool:
        """All of the last round failed alike. After a tool's error or a guess, they first get to learn of it."""
        latest = self.runs[-self._sizes[self._round - 1] :]
        if len(latest) < 2 or len({(run.reason, run.error) for run in latest}) > 1 or not latest[0].error:
            return False
        return self._round > 1 or latest[0].reason not in ("tool_failed", "code_failed", "missing")

    def _why_not(self) -> LimitReached:
        failures = Counter((run.reason, run.error.rpartition("\n")[2]) for run in self.runs if run.error)
        sound = camps(self.runs, self.brief.request)
        unchanged = "" if self.stage.changes else " Nothing was changed."
        if any(run.reason == "missing" for run in self.runs):
            return LimitReached("missing", next(run.error for run in self.runs if run.reason == "missing"))
        for (reason, error), count in failures.most_common(1):
            if not sound or (count > len(sound[0]) and reason != "code_failed"):
                opening = "The code did not work. " if reason == "code_failed" else ""
                return LimitReached(reason, f"{opening}{brief(error, _FAILURE_CHARS).rstrip('.')}.{unchanged}")
        return LimitReached("unsure", f"I am not sure, since the programs that I wrote did not agree.{unchanged}")

    def _sample(self) -> Steps[None]:
        turn, size = self.turn, self._sizes[self._round]
        turn.context.budget.take_step()
        turn.context.report("Planning")
        is_first = self._round == 0 and self.brief.look
        found = surveyed(self.stage, self._survey) if is_first else findings(self.stage, self._survey, self.runs)
        samplings = [self._sampling(self.sampled + number) for number in range(size)]
        replies = yield from turn.sample("plan", self.brief.prompt(turn.model, found), _WRITING, samplings)
        self._round, self.sampled = self._round + 1, self.sampled + size
        turn.context.report("Rehearsing")
        for reply in replies:
            program = Program.of(reply, self.stage.tools)
            run = next((run for run in self.runs if run.program == program), None)
            if run is None:
                run = yield from self.stage.rehearse(program)
            self.runs.append((yield from self._guards.checked(run, has_seen_results=self._round > 1)))

    def _sampling(self, number: int) -> Sampling:
        """The first program is the likeliest one."""
        given = self.turn.sampling
        temperature = max(given.temperature, _TEMPERATURE) if number else given.temperature
        return replace(given, temperature=temperature, seed=hash((given.seed, number)) % 2**31)
