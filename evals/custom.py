"""A user's own suite: inputs and accepted answers from JSON Lines or CSV."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, field_validator

from ..agent import Agent
from ..agent.turn import Steps, Turn
from ..agent.window import Prompt
from ..core import Answer, Request, SurefootError, SystemMessage, UserMessage
from ..retrieval.data_files import Row, read_rows
from .scoring import numerals
from .scoring import scorers as scoring
from .statistics import Pooled
from .suite import Output, Sample, SampleRecord, Setup, Solve, Suite
from .transcript import run_agent

MAX_LABELS = 200
INPUT_FIELDS = ("input", "question", "prompt", "text")
_TARGETS = ("target", "answer", "expected", "label")
_TEXT_SCORERS = ("contains", "exact", "token_f1")


class _Item(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    id: str | None = None
    input: str = Field(min_length=1, validation_alias=AliasChoices(*INPUT_FIELDS))
    target: list[str] = Field(default=[], validation_alias=AliasChoices(*_TARGETS))
    group: str = ""

    @field_validator("input", "group")
    @classmethod
    def _as_typed(cls, text: str) -> str:
        """A model reads a no-break space or a separate accent as other tokens."""
        return unicodedata.normalize("NFC", text).replace("\xa0", " ")

    @field_validator("target", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        values = [] if value is None else value if isinstance(value, list) else [value]
        return [str(each).lower() if isinstance(each, bool) else each for each in values]


def checked_scorers(names: Sequence[str]) -> list[str]:
    if unknown := [name for name in names if name not in scoring.PER_SAMPLE]:
        raise SurefootError(
            f"There is no scorer {unknown[0]!r}. The scorers are: {', '.join(scoring.PER_SAMPLE)}."
        )
    return list(names)


def samples_of(rows: Iterable[Row], scorers: Sequence[str] | None) -> list[Sample]:
    items = [(row, row.parse(_Item)) for row in rows]
    names = checked_scorers(scorers or ())
    for row, item in items:
        if fault := _fault(item, names):
            raise row.fault(fault)
    labels = sorted({item.target[0] for _, item in items}) if "labels" in names else []
    if len(labels) > MAX_LABELS:
        raise SurefootError(f"The data has {len(labels):,} different labels, and the limit is {MAX_LABELS}.")
    samples = [_sample(item, number, names, labels) for number, (_, item) in enumerate(items, 1)]
    return _fitted(samples, names, [f"{row.file}, line {row.first_line}" for row, _ in items])


def _fault(item: _Item, scorers: Sequence[str]) -> str | None:
    if not all(item.target) or not (item.target or set(scorers) == {"perplexity"}):
        return f"it needs an accepted answer, in a field named {' or '.join(_TARGETS)}."
    return "the labels scorer needs one label." if "labels" in scorers and len(item.target) > 1 else None


def _fitted(samples: Sequence[Sample], scorers: Sequence[str], places: Sequence[str]) -> list[Sample]:
    """Each with the scorers that its own target allows, so that an odd row changes no other."""
    texts = [numerals.bare(text) for sample in samples for text in sample.target["accepted"]]
    clear = [t for t in texts if numerals.as_number(t) is not None and not numerals.ONE_GROUP.fullmatch(t)]
    has_commas = any(map(numerals.DECIMAL_COMMA.fullmatch, clear))
    has_points = any("." in text and not numerals.DECIMAL_COMMA.fullmatch(text) for text in clear)
    doubts = [_doubt(sample.target["accepted"], has_commas, has_points) for sample in samples]
    if "numeric" in scorers and samples and all(doubts):
        raise SurefootError(f"{places[0]}: the numeric scorer needs a number, and {doubts[0]}.")
    are_numbers = 2 * doubts.count(None) >= len(samples)
    wanted = list(scorers or (["numeric"] if are_numbers else [*_TEXT_SCORERS, "numeric"]))
    fitted = []
    for sample, doubt, place in zip(samples, doubts, places, strict=True):
        own = [name for name in wanted if not (doubt and name == "numeric")] or list(_TEXT_SCORERS)
        target = {"accepted": sample.target["accepted"], "scorers": own}
        target |= {"decimal_comma": True} if has_commas else {}
        is_odd = doubt and "numeric" in wanted and (scorers or are_numbers)
        warning = f"{place}: {doubt}. It is left out of `numeric`, and scored as text." if is_odd else ""
        fitted.append(sample.model_copy(update={"target": target, "warning": warning}))
    return fitted


def _doubt(accepted: Sequence[str], has_commas: bool, has_points: bool) -> str | None:
    """Why a row cannot be scored as a number. The other rows show which mark is the decimal one."""
    for text in accepted:
        if has_commas and numerals.ONE_GROUP.fullmatch(numerals.bare(text)) and (has_points or "." in text):
            return f"{text!r} is unclear beside other targets' decimal commas"
    is_number = any(numerals.as_number(text, has_commas) is not None for text in accepted)
    return None if is_number else f"{next(iter(accepted), '')!r} is not a number"


def _sample(item: _Item, number: int, scorers: Sequence[str], labels: Sequence[str]) -> Sample:
    given: dict[str, Any] = {"question": item.input} | ({"labels": labels} if labels else {})
    if "perplexity" in scorers:  # the one case in which the solver reads a target, and it answers first
        given |= {"continuation": next(iter(item.target), None), "answers": set(scorers) != {"perplexity"}}
    target = {"accepted": item.target, "scorers": scorers}
    return Sample(id=item.id or str(number), input=given, target=target, group=item.group)


def _ask(agent: Agent, given: dict[str, Any], setup: Setup) -> Output:
    def pick_label(turn: Turn) -> Steps[Answer]:
        instructions = SystemMessage(f"Reply with one of these labels: {', '.join(given['labels'])}")
        choice = yield from turn.choose("label", Prompt([instructions], turn.messages), given["labels"])
        return Answer(status="answered", answer=choice.best)

    solving = replace(agent, policy=pick_label) if "labels" in given and not agent.tools else agent
    return run_agent(solving, given["question"], setup.context)


def _surprise(given: dict[str, Any], setup: Setup) -> Output:
    """Of the target as the model's reply, or with no target of the input as plain text."""
    from .scoring.likelihood import encode, local, log_probabilities

    model, question = local(setup.model), given["question"]
    prompt = (
        model.renderer.encode(model.prompt(Request([UserMessage(question)]))) if given["continuation"] else []
    )
    tokens = prompt + encode(model, given["continuation"] or question)
    scored = log_probabilities(model, tokens, setup.context, len(prompt))
    return {"nats": -float(scored.sum()), "scored_tokens": len(scored)}


def solver_with(open_agent: Callable[[Setup], Agent]) -> Callable[[Setup], AbstractContextManager[Solve]]:
    @contextmanager
    def solver(setup: Setup) -> Iterator[Solve]:
        agent = open_agent(setup)
        if "perplexity" in (setup.options.get("scorers") or ()):
            from .scoring.likelihood import local

            local(setup.model)

        def solve(given: dict[str, Any]) -> Output:
            output = _ask(agent, given, setup) if given.get("answers", True) else {}
            return output | (_surprise(given, setup) if "continuation" in given else {})

        yield solve

    return solver


def _text(output: Output | None) -> str:
    answer = (output or {}).get("answer")
    return answer["answer"] if answer and answer["status"] == "answered" else ""


def _as_number_or_words(answer: str, target: str, decimal_comma: bool) -> float:
    """A row may accept both 12 and "twelve"."""
    if numerals.as_number(target, decimal_comma) is None:
        return scoring.contains(answer, target)
    return scoring.numeric(answer, target, decimal_comma)


def _score(sample: Sample, output: Output | None) -> dict[str, float]:
    target = sample.target
    measures = {name: f for scorer in target["scorers"] for name, f in scoring.PER_SAMPLE[scorer].items()}
    if "numeric" in measures:
        measures["numeric"] = partial(_as_number_or_words, decimal_comma="decimal_comma" in target)
    scores = {
        name: max(float(measure(_text(output), accepted)) for accepted in target["accepted"])
        for name, measure in measures.items()
    }
    return scores | {f"{name}_{sample.group}": scores[name] for name in list(scores)[:1] if sample.group}


def _summarize(records: Sequence[SampleRecord]) -> dict[str, Pooled]:
    scorers, metrics = records[0].sample.target["scorers"], {}
    answers, accepted = [_text(r.output) for r in records], [r.sample.target["accepted"] for r in records]
    if "labels" in scorers:
        metrics |= scoring.label_metrics(answers, [each[0] for each in accepted])
    if "bleu" in scorers:
        metrics["bleu"] = scoring.bleu(answers, accepted)
    if "perplexity" in scorers:
        nats, tokens = ([(r.output or {}).get(key, 0) for r in records] for key in ("nats", "scored_tokens"))
        metrics["perplexity"] = scoring.perplexity(nats, tokens)
    return metrics


def with_scorers(samples: Sequence[Sample], scorers: Sequence[str]) -> list[Sample]:
    """Logged samples, to be scored in another way."""
    for sample in samples:
        if "scorers" not in sample.target:
            raise SurefootError(
                "--scorers is for suites of your own, and this log's suite has its own rules."
            )
        if "perplexity" in scorers and "continuation" not in sample.input:
            raise SurefootError("Perplexity needs the model. Run the eval again with --scorers perplexity.")
        if set(scorers) != {"perplexity"} and not sample.input.get("answers", True):
            raise SurefootError(
                "This log holds no answers to score. Run the eval again with those --scorers."
            )
    return _fitted(samples, checked_scorers(scorers), [f"Sample {sample.id}" for sample in samples])


CUSTOM = Suite(
    "custom",
    "Your own inputs and accepted answers, as JSON Lines or CSV",
    lambda data, scorers: samples_of(read_rows(data, INPUT_FIELDS), scorers),
    solver_with(Setup.new_agent),
    _score,
    options=("scorers",),
    batches=True,
    summarize=_summarize,
)
