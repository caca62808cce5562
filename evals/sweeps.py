"""Any suite against the number of examples in the prompt (in-context learning), and of samples (test-time compute)."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from ..agent import Agent
from ..core import SurefootError
from .exhibits import Line, Plot
from .scoring.scorers import numbers_in, words
from .spec import EvalSpec
from .statistics import Estimate, estimate, paired_difference
from .suite import Output, Sample, SampleRecord, Setup, Solve, Suite

_OWN = "swept"  # the key under which a sample's input holds its draw, and its target what it was made from
_TEMPERATURE = 0.7
_QUESTIONS = ("question", "turns")
_ANSWERS = ("accepted", "value", "accept", "gold", "calls", "jobs", "states", "id")
_EXAMPLE, _ASKED = "Q: {}\nA: {}\n\n", "Q: {}\nA:"
_LIKEWISE = "Answer the last question in the form of the others, and write nothing else.\n\n"


def hypothesis_of(spec: EvalSpec) -> str:
    if spec.samples:
        return "Spending more computation at test time gives better answers."
    return (
        "With a few worked examples in the prompt, a model does a task without training."
        if spec.shots
        else ""
    )


@dataclass(frozen=True)
class Sweep:
    shots: Sequence[int]
    samples: Sequence[int]

    @staticmethod
    def of(options: Mapping[str, Any]) -> "Sweep | None":
        shots, samples = options.get("shots"), options.get("samples")
        return Sweep(sorted({*(shots or [0])}), sorted({*(samples or [1])})) if shots or samples else None

    def over(self, suite: Suite) -> Suite:
        """Each sample is put once for each number of examples and each draw."""

        def load(data: Any, shots: object, samples: object, **options: Any) -> list[Sample]:
            return list(self._expanded(suite.name, suite.load(data, **options)))

        def score(sample: Sample, output: Output | None) -> dict[str, float]:
            return suite.score(_original(sample), output)

        return replace(
            suite,
            load=load,
            solver=lambda setup: self._solver(suite, setup),
            score=score,
            options=(*suite.options, "shots", "samples"),
            averages=False,
            summarize=self.metrics,
            exhibits=lambda records: self.plots(self.metrics(records)),
        )

    def _expanded(self, name: str, samples: Sequence[Sample]) -> Iterator[Sample]:
        """A sample's examples are others of its group, if that has enough. More of them only adds to fewer."""
        pools, most = defaultdict(list), self.shots[-1]
        for sample in samples if most else ():
            if example := _as_example(sample):
                pools[sample.group].append(example)
        if most and not pools:
            raise SurefootError(
                f"The suite {name} has no questions with written answers, so it gives no examples."
            )
        every = [example for pool in pools.values() for example in pool]
        examples = [
            _others(sample, own if len(own := pools[sample.group]) > most else every, most) if most else []
            for sample in samples
        ]
        for draw in range(self.samples[-1]):
            for shots in self.shots:
                for place, (sample, others) in enumerate(zip(samples, examples, strict=True)):
                    made_from = {"place": place, "id": sample.id, "group": sample.group, "shots": shots}
                    yield Sample(
                        id=f"{sample.id} shots {shots} draw {draw}",
                        input=_with_examples(sample.input, others[:shots]) | {_OWN: draw},
                        target=sample.target | {_OWN: made_from},
                        group=f"{sample.group} {shots} {draw}",
                        warning=sample.warning * (not draw and shots == self.shots[0]),
                    )

    @contextmanager
    def _solver(self, suite: Suite, setup: Setup) -> Iterator[Solve]:
        """Each draw needs an agent with a seed of its own. They come in order, so one is kept at a time."""
        solvers: dict[int, Solve] = {}
        with ExitStack() as stack:

            def solve(given: dict[str, Any]) -> Output:
                if (draw := given[_OWN]) not in solvers:
                    stack.close()
                    solvers.clear()
                    solvers[draw] = stack.enter_context(suite.solver(_drawing(setup, draw)))
                return solvers[draw]({key: value for key, value in given.items() if key != _OWN})

            solvers[0] = stack.enter_context(suite.solver(setup))
            yield solve

    def metrics(self, records: Sequence[SampleRecord]) -> dict[str, Estimate]:
        """`gain` is of the most examples and samples over the fewest."""
        cells = self._cells(records)
        named = {
            self._name(*cell): estimate(list(scores.values())) for cell, scores in cells.items() if scores
        }
        least, most = (
            cells[self.shots[0], self.samples[0], False],
            cells[self.shots[-1], self.samples[-1], False],
        )
        if least is not most and (both := least.keys() & most.keys()):
            named["gain"] = paired_difference(
                *([scores[place] for place in both] for scores in (least, most))
            )
        return named

    def plots(self, metrics: Mapping[str, Estimate]) -> list[Plot]:
        plots = []

        def line(label: str, names: Mapping[int, str]) -> Line:
            points = {x: metrics[name] for x, name in names.items() if name in metrics}
            y, low, high = ([getattr(p, part) for p in points.values()] for part in ("value", "low", "high"))
            return Line(label, list(points), y, low, high)

        if len(self.shots) > 1:
            lines = [line("", {shots: self._name(shots, self.samples[0], False) for shots in self.shots})]
            plots.append(Plot("In-context learning", "examples in the prompt", "score", lines))
        if len(self.samples) > 1:
            lines = [
                line(label, {n: self._name(self.shots[-1], n, is_best and n > 1) for n in self.samples})
                for label, is_best in (("majority vote", False), ("any sample right (pass@n)", True))
            ]
            plots.append(Plot("Test-time compute", "samples", "score", lines, is_log_x=True))
        return plots

    def _name(self, shots: int, samples: int, is_best: bool) -> str:
        parts = [f"shots_{shots}"] * (self.shots != [0] or self.samples == [1])
        return "_".join(parts + [f"{'pass_at' if is_best else 'vote_of'}_{samples}"] * (self.samples != [1]))

    def _cells(self, records: Sequence[SampleRecord]) -> dict[tuple[int, int, bool], dict[int, float]]:
        """By examples, samples, and whether the best sample counts in place of the vote: each question's score."""
        draws = defaultdict(list)
        for record in sorted(records, key=lambda record: record.sample.input[_OWN]):
            draws[(own := record.sample.target[_OWN])["shots"], own["place"]].append(record)
        return {
            (shots, n, is_best): {
                place: max(map(_score, own[:n])) if is_best else _voted(own[:n])
                for (count, place), own in draws.items()
                if count == shots and len(own) >= n
            }
            for is_best in (False, True)
            for shots in self.shots
            for n in self.samples
            if n > 1 or not is_best
        }


def _original(sample: Sample) -> Sample:
    own, target = sample.target[_OWN], {key: value for key, value in sample.target.items() if key != _OWN}
    return sample.model_copy(update={"id": own["id"], "group": own["group"], "target": target})


def _drawing(setup: Setup, draw: int) -> Setup:
    """The first draw is the usual run, and the others are sampled."""

    def sampling(agent: Agent) -> Agent:
        given = agent.sampling
        return replace(
            agent,
            sampling=replace(
                given, temperature=given.temperature or _TEMPERATURE, seed=hash((given.seed, draw))
            ),
        )

    if not draw:
        return setup
    return replace(
        setup,
        base_agent=lambda: sampling(setup.base_agent()),
        open_agent=lambda notes: sampling(setup.open_agent(notes)),
    )


def _as_example(sample: Sample) -> tuple[str, str] | None:
    question, answer = (
        next(filter(None, map(part.get, keys)), None)
        for part, keys in ((sample.input, _QUESTIONS), (sample.target, _ANSWERS))
    )
    return (
        (" ".join(question) if isinstance(question, list) else question, _written(answer))
        if question and answer
        else None
    )


def _written(answer: Any) -> str:
    """Of several accepted answers, the first. Groups of key words give one from each."""
    match answer:
        case [str(first), *_]:
            return first
        case [[str(), *_], *_]:
            return ", ".join(group[0] for group in answer)
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


def _others(sample: Sample, pool: Sequence[tuple[str, str]], count: int) -> list[tuple[str, str]]:
    """Never a copy of the question itself."""
    own, drawn = _as_example(sample), Random(sample.id).sample(pool, min(2 * count + 8, len(pool)))
    if len(others := [example for example in drawn if not own or example[0] != own[0]]) < count:
        raise SurefootError(
            f"Sample {sample.id} has only {len(others)} others to serve as its {count} examples."
        )
    return others[:count]


def _with_examples(given: dict[str, Any], examples: Sequence[tuple[str, str]]) -> dict[str, Any]:
    if not examples:
        return given
    key, shown = (
        next(key for key in _QUESTIONS if key in given),
        "".join(_EXAMPLE.format(*each) for each in examples),
    )
    first, *rest = given[key] if isinstance(given[key], list) else [given[key]]
    asked = _LIKEWISE + shown + _ASKED.format(first)
    return given | {key: [asked, *rest] if isinstance(given[key], list) else asked}


def _score(record: SampleRecord) -> float:
    return next(iter(record.scores.values()), 0)


def _voted(records: Sequence[SampleRecord]) -> float:
    """The score of the commonest answer, and on a tie of the earliest. The vote sees no target."""
    keys = [_gist(record) for record in records]
    votes = Counter(filter(None, keys))
    return _score(records[keys.index(max(votes, key=votes.__getitem__)) if votes else 0])


def _gist(record: SampleRecord) -> str:
    """Answers agree if they make the same changes, and end in the same number or else have the same words."""
    answer = (record.output or {}).get("answer")
    if not isinstance(answer, dict) or answer["status"] == "stopped":
        return ""
    numbers = [number.normalize() for number in numbers_in(answer["answer"])[-1:]]
    return repr([answer["status"], answer.get("changes"), numbers or words(answer["answer"])])
