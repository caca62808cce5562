"""What the sub-agent does with one request."""

from dataclasses import dataclass
from pathlib import Path

from ...core import SurefootError
from ...jobs import Job
from ...retrieval import Embedder
from ...tools.jobs import JobList, JobWithLog
from ..classifying import Classifier, Features
from ..limits import LimitReached
from ..turn import Steps, Turn
from . import questions, reports
from .actions import Action, Examinee, action_examples, action_odds, examinee_examples
from .fields import LIMIT, Fields, fields_of
from .reading import Reader, read_figures
from .reports import Report
from .running import Confirm, Experiment, Planner, call
from .runs import Arguments, Unclear, with_fitting_defaults
from .switches import use_examples
from .wording import Wording

_SEARCHED_JOBS, _LISTED_JOBS, _LOG_LINES = 100, 6, 15
_AGAIN_WITHOUT_A_PAST = 0.1  # of its odds
_CANNOT = (
    "I can only train small language models, compare settings, evaluate models and look after those jobs. "
    'For example: "does dropout help? try it on my notes".'
)


class Judges:
    """The classifiers that work beside the language model. Their weights are kept in `store`."""

    def __init__(self, embedder: Embedder, store: Path) -> None:
        features = Features(embedder)
        self.action = Classifier(features, store / "job-actions.json", action_examples(), pair_weight=0.15)
        self.examinee = Classifier(
            features, store / "job-examinees.json", examinee_examples(), pair_weight=0.3
        )
        self.use = Classifier(features, store / "job-switches.json", use_examples(), pair_weight=0.3)


@dataclass(frozen=True)
class DelegationPolicy:
    """For an agent that has the job tools. If its conversation has a turn, "again" and "it" refer to that."""

    judges: Judges
    planner: Planner
    confirm: Confirm

    def __call__(self, turn: Turn) -> Steps[Report]:
        experiment = Experiment(turn, self.planner, self.confirm)
        try:
            wording = Wording(turn.question)
            odds = yield from action_odds(turn, self.judges.action, wording.plain)
            return (yield from _Task(turn, wording, experiment, self.judges).do(odds))
        except (LimitReached, SurefootError) as stop:
            unclear = "unclear" if isinstance(stop, Unclear) else "refused"
            reason = stop.limit if isinstance(stop, LimitReached) else unclear
            return reports.stopped(reason, str(stop), list(experiment.jobs.values()))


@dataclass(frozen=True)
class _Task:
    turn: Turn
    wording: Wording
    experiment: Experiment
    judges: Judges

    def do(self, odds: dict[Action, float]) -> Steps[Report]:
        comparing = odds[Action.COMPARE] / (odds[Action.COMPARE] + odds[Action.TRAIN])
        odds[Action.TRAIN] += odds.pop(Action.COMPARE)
        odds[Action.AGAIN] *= 1 if self.turn.history else _AGAIN_WITHOUT_A_PAST
        match max(odds, key=odds.__getitem__):
            case Action.TRAIN:
                return (yield from self._train([{}], comparing))
            case Action.AGAIN:
                return (yield from self._again())
            case Action.EVALUATE:
                return (yield from self._evaluate())
            case Action.CHECK:
                return (yield from self._check())
            case Action.LOG:
                return (yield from self._log())
            case Action.CANCEL:
                return (yield from self._cancel())
            case Action.RESUME:
                return (yield from self._resume())
        raise Unclear(_CANNOT)

    def _again(self) -> Steps[Report]:
        calls = [each for exchange in self.turn.history[-1:] for each in exchange.answer.tool_calls]
        if earlier := [each.arguments for each in calls if each.name == "start_training"]:
            return (yield from self._train(earlier, comparing=0))
        raise Unclear("I know of no earlier experiment to repeat. Say it in full.")

    def _train(self, bases: list[Arguments], comparing: float) -> Steps[Report]:
        wording, fields, of_eval = self.wording, self._fields("start_training"), self._fields("start_eval")
        # A training run ends with figures of its own, so an eval follows only if a suite is named too.
        suites = wording.choices(of_eval["suite"]) if of_eval and wording.mentions(of_eval["suite"]) else {}
        values = yield from read_figures(
            self.turn, wording, fields | ({LIMIT: of_eval[LIMIT]} if suites else {})
        )
        evaluation, paths = None, list(wording.paths)
        if suites:
            suite, place = suites.popitem()
            evaluation = {"suite": suite} | ({LIMIT: values.of.pop(LIMIT)[0]} if LIMIT in values.of else {})
            evaluation |= {"data": paths.pop()} if wording.paths_after(place) else {}
        if wording.hub_ids:
            values.of["base_model"] = list(wording.hub_ids)
        yield from Reader(self.turn, wording, fields, values, self.judges.use, comparing).read(paths)
        runs = with_fitting_defaults(values.runs(bases), fields)
        return (yield from self.experiment.train(runs, evaluation))

    def _evaluate(self) -> Steps[Report]:
        wording, fields = self.wording, self._fields("start_eval")
        if not fields:
            raise Unclear("No eval can be started here.")
        suites = list(wording.choices(fields["suite"]))
        is_about_a_job = not suites or self.judges.examinee.best(wording.plain) == Examinee.TRAINED
        trained = (
            (yield from self._trained())
            if wording.job_ids or (is_about_a_job and not wording.hub_ids)
            else []
        )
        if not suites and trained and all(job.spec["task"] == "tool-model" for job in trained):
            suites = ["calculator"]
        if not suites:
            advice = f"To run a suite, name one of: {', '.join(fields['suite'].choices)}."
            if not trained:
                raise Unclear(advice)
            return reports.states(trained, f"Training ends with an evaluation on held-out data. {advice}")
        models = [job.id for job in trained] or list(wording.hub_ids)
        values = yield from read_figures(self.turn, wording, fields)
        values.of |= {"suite": suites, "model": models or [None], "data": wording.paths or [None]}
        return (yield from self.experiment.evaluate(values.runs()))

    def _trained(self) -> Steps[list[Job]]:
        jobs = [
            job for job in (yield from self._meant()) if job.kind == "training" and job.state == "succeeded"
        ]
        if not jobs:
            raise Unclear("I found no such model: only a training job that has succeeded can be evaluated.")
        return jobs if self.wording.job_ids else self._of_last_turn(jobs) or jobs[:1]

    def _check(self) -> Steps[Report]:
        jobs = yield from self._meant()
        shown = [job for row, job in enumerate(jobs) if row < _LISTED_JOBS or not job.has_ended]
        return reports.states(shown, "" if jobs else "There are no jobs.")

    def _log(self) -> Steps[Report]:
        if not (jobs := (yield from self._meant())):
            return reports.states([], "There are no jobs.")
        jobs = self._of_last_turn(jobs) or jobs[:1]
        job = next((job for job in jobs if job.state == "failed"), jobs[0])
        log = JobWithLog.model_validate(
            (yield from call(self.turn, "job_logs", id=job.id, lines=_LOG_LINES))
        ).log
        return reports.states(
            [job], closing=f"Its log ends:\n```\n{log}\n```" if log else "Its log is empty."
        )

    def _cancel(self) -> Steps[Report]:
        jobs = [job for job in (yield from self._meant()) if not job.has_ended]
        if not jobs:
            return reports.states([], "There is no such job to cancel.")
        if not self.wording.job_ids:
            jobs = yield from self._described(jobs)
        ended = []
        for job in jobs:  # The newest first, so that none gets its turn.
            ended.append(Job.model_validate((yield from call(self.turn, "cancel_job", id=job.id))))
        return reports.states(ended)

    def _described(self, jobs: list[Job]) -> Steps[list[Job]]:
        """Those that the request picks out. It is refused if that would take a guess."""
        fields = self._fields("start_training")
        wanted = (yield from read_figures(self.turn, self.wording, fields)).of
        wanted |= {
            name: list(named) for name, each in fields.items() if (named := self.wording.choices(each))
        }
        fitting = [
            job for job in jobs if all(job.spec.get(name) in values for name, values in wanted.items())
        ]
        if len(fitting) == 1 or (
            fitting and (wanted or (yield from questions.means_all_jobs(self.turn, self.wording)))
        ):
            return fitting
        if of_last_turn := self._of_last_turn(fitting):
            return of_last_turn
        raise Unclear(f"Name the job to cancel:\n{reports.states(jobs).answer}")

    def _resume(self) -> Steps[Report]:
        jobs = yield from self._meant()
        stopped = [job for job in jobs if job.state in ("cancelled", "lost", "failed")]
        if not stopped:
            return reports.states([], "There is no such job to resume.")
        named = stopped if self.wording.job_ids else self._of_last_turn(stopped) or stopped[:1]
        return (yield from self.experiment.resume(named[::-1]))

    def _meant(self) -> Steps[list[Job]]:
        """The jobs that the request names by id, or else the latest. The newest come first."""
        jobs = JobList.model_validate((yield from call(self.turn, "list_jobs", limit=_SEARCHED_JOBS))).jobs
        ids = tuple(self.wording.job_ids)
        for start in ids:
            if not any(job.id.startswith(start) for job in jobs):
                raise Unclear(f"There is no recent job {start}.")
        return [job for job in jobs if not ids or job.id.startswith(ids)]

    def _of_last_turn(self, jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if any(job.id in each.answer.answer for each in self.turn.history[-1:])]

    def _fields(self, tool: str) -> Fields:
        return next((fields_of(spec) for spec in self.turn.tools.list_tools() if spec.name == tool), {})
