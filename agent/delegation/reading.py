"""From a request to the values of each setting that it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..classifying import Classifier
from ..turn import Steps, Turn
from . import questions
from .fields import SEED, STEPS, WARMUP, Field, Fields
from .measures import Role, meaning_of
from .runs import MAX_RUNS, Unclear, Values
from .switches import Use, phrase_about, phrase_before
from .wording import Wording

MAX_FIGURES = 24
# How likely a comparison must be: to vary a setting that is only named, to add a run beside a value that was
# asked for, and to refuse for want of something to compare.
_COMPARING, _CLEARLY_COMPARING, _SURELY_COMPARING = 0.5, 0.8, 0.9
_SECOND_COMPARISON = 0.2  # Few requests compare two settings at once.


def read_figures(turn: Turn, wording: Wording, fields: Fields) -> Steps[Values]:
    """Every figure must find its place, since a run that left one out would not be the run asked for."""
    if len(wording.figures) > MAX_FIGURES:
        raise Unclear(f"The request holds more than {MAX_FIGURES} figures. Split it up.")
    values = Values()
    for figure in wording.figures:
        match (yield from meaning_of(turn, wording, figure, list(fields.values()))):
            case Field(name):
                values.add(name, figure.value, figure.place)
            case Role.SEED_COUNT:
                values.of[SEED] = _seeds(int(figure.value))
            case Role.RUN_COUNT:
                values.run_count = int(figure.value)
            case Role.UNKNOWN:
                numbers = ", ".join(each.name for each in fields.values() if each.is_number)
                raise Unclear(
                    f'I have no setting for {figure.written} in "{figure.phrase}". I can set: {numbers}.'
                )
    return values


def _seeds(count: int) -> list[int]:
    return list(range(min(max(count, 1), MAX_RUNS + 1)))


@dataclass(frozen=True)
class Reader:
    """Adds what a request for training says in words to the `values` of its figures."""

    turn: Turn
    wording: Wording
    fields: Fields
    values: Values
    uses: Classifier[Use]
    comparing: float
    """How likely it is that runs are to be compared."""

    def read(self, paths: Sequence[str]) -> Steps[None]:
        values = self.values
        for each in self.fields.values():
            self._read_choices(each)
        mentions = self.wording.names(self.fields.values())
        if any(name[0].lower() == "seeds" for _, name in mentions):
            is_counted = values.run_count > 1 and not values.varied
            values.of.setdefault(
                SEED, _seeds(values.run_count) if is_counted else list(self.fields[SEED].trials)
            )
        named = [
            f for f in self.fields.values() if f.name in values.of or any(f is each for each, _ in mentions)
        ]
        if self.comparing < _COMPARING and WARMUP not in values.of and self.fields[WARMUP] in named:
            self._part_steps()
        candidates = [each for each in named if self._may_be_tested(each)]
        for each in named:
            if each.off is not None:
                self._switch(each, phrase_about(each, self.wording, named))
        is_comparison = self.comparing >= _COMPARING or values.run_count == 2
        needs_subject = is_comparison and not {*values.varied} - {SEED}
        if paths:
            values.of["data"] = (
                [(path,) for path in paths] if needs_subject and not candidates else [tuple(paths)]
            )
        if self.comparing < _CLEARLY_COMPARING and values.run_count != 2:
            candidates = [each for each in candidates if values.of.get(each.name, [each.on]) == [each.on]]
        if needs_subject and candidates:
            yield from self._vary((yield from questions.tested_setting(self.turn, self.wording, candidates)))
        elif values.run_count > 1 and not values.varied:
            values.of[SEED] = _seeds(values.run_count)
        elif self.comparing >= _SURELY_COMPARING and not values.varied:
            raise Unclear('I could not tell what to compare. Name a setting, as in "compare sgd with adamw".')

    def _part_steps(self) -> None:
        """A single run has one length, so in "warm up for 8 steps, 40 steps in all" the fewer are the warmup."""
        if len(steps := {*self.values.of.get(STEPS, ())}) == 2:
            self.values.of |= {WARMUP: [min(steps)], STEPS: [max(steps)]}

    def _read_choices(self, each: Field) -> None:
        choices = self.wording.choices(each)
        if each.name == "task" and len(choices) > 1:
            choices.pop(each.default, None)  # "Fine-tune the pretrained model" is one task.
        if len(choices) > 1 and self.comparing < _COMPARING:
            uses = {
                choice: self._use(phrase_before(place, self.wording)) for choice, place in choices.items()
            }
            choices = {choice: choices[choice] for choice in choices if uses[choice] != Use.OFF} or choices
        for choice, place in choices.items():
            self.values.add(each.name, choice, place)

    def _may_be_tested(self, each: Field) -> bool:
        """A length or a seed is just a condition, and so is any value when the seeds differ."""
        if each.name in self.values.of and (each.name in (STEPS, SEED) or self.values.varied):
            return False
        return each.name != "task" and bool(each.trials or each.off is not None)

    def _switch(self, each: Field, phrase: str) -> None:
        given = self.values.of.get(each.name, [])
        if each.off in given or len(self.wording.choices(each)) > 1:
            return
        match self._use(phrase, _SECOND_COMPARISON if {*self.values.varied} - {each.name, SEED} else 1):
            case Use.BOTH:
                self.values.of[each.name] = [*(given or [each.on]), each.off]
            case Use.OFF if not given or each.choices:
                self.values.of[each.name] = [each.off]
            case _:
                self.values.of[each.name] = given or [each.on]

    def _use(self, phrase: str, weight_of_both: float = 1) -> Use:
        odds = self.uses.probabilities(phrase)
        odds[Use.BOTH] *= weight_of_both
        return max(odds, key=odds.__getitem__)

    def _vary(self, tested: Field) -> Steps[None]:
        """For a comparison whose runs are not all spelled out, as in "does warmup matter?"."""
        [given, *_] = self.values.of.get(tested.name, [None])
        if given not in (None, tested.on, tested.off):
            values = [given, tested.default if tested.choices else tested.off]
        elif tested.off is None:
            values = list(tested.trials)
        else:
            is_open = len(tested.choices) > 2 and not self.wording.choices(tested)
            has_all = is_open and (yield from questions.wants_every_kind(self.turn, self.wording, tested))
            values = list(tested.choices) if has_all else [tested.on, tested.off]
        self.values.of[tested.name] = values
