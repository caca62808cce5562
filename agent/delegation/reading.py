"""From a request to the values of each setting that it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..classifying import Classifier
from ..turn import Steps, Turn
from . import questions
from .fields import SEED, STEPS, Field, Fields
from .measures import Role, meaning_of
from .runs import MAX_RUNS, Unclear, Values
from .switches import Use, phrase_about
from .wording import Wording

MAX_FIGURES = 24
# How likely it must be that a comparison is meant: to compare two choices that are both named, to add a run
# that is not spelled out, and to refuse for want of something to compare.
_TWO_NAMED, _ONE_NAMED, _NONE_NAMED = 0.1, 0.5, 0.9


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
                values.of[SEED] = list(range(min(int(figure.value), MAX_RUNS + 1))) or [None]
            case Role.UNKNOWN:
                numbers = ", ".join(each.name for each in fields.values() if each.is_number)
                raise Unclear(
                    f'I have no setting for {figure.written} in "{figure.phrase}". I can set: {numbers}.'
                )
    return values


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
            yield from self._read_choices(each)
        mentions = self.wording.names(self.fields.values())
        if any(name[0].lower() == "seeds" for _, name in mentions):
            values.of.setdefault(SEED, list(self.fields[SEED].trials))
        named = [
            f for f in self.fields.values() if f.name in values.of or any(f is each for each, _ in mentions)
        ]
        candidates = [each for each in named if self._may_be_tested(each)]
        switches = [each for each in named if each.off is not None]
        for each in switches:
            self._switch(each, phrase_about(each, self.wording, switches))
        needs_subject = self.comparing >= _ONE_NAMED and not {*values.varied} - {SEED}
        if paths:
            values.of["data"] = (
                [(path,) for path in paths] if needs_subject and not candidates else [tuple(paths)]
            )
        if needs_subject and candidates:
            yield from self._vary((yield from questions.tested_setting(self.turn, self.wording, candidates)))
        elif self.comparing >= _NONE_NAMED and not values.varied:
            raise Unclear('I could not tell what to compare. Name a setting, as in "compare sgd with adamw".')

    def _read_choices(self, each: Field) -> Steps[None]:
        choices = self.wording.choices(each)
        if each.name == "task" and len(choices) > 1:
            choices.pop(each.default, None)  # "Fine-tune the pretrained model" is one task.
        if len(choices) > 1 and self.comparing < _TWO_NAMED:
            choices = {(yield from questions.wanted_choice(self.turn, self.wording, each, list(choices))): 0}
        for choice, place in choices.items():
            self.values.add(each.name, choice, place)

    def _may_be_tested(self, each: Field) -> bool:
        """A length or a seed is just a condition, and so is any value when the seeds differ."""
        if each.name in self.values.of and (each.name in (STEPS, SEED) or self.values.varied):
            return False
        return each.name != "task" and bool(each.trials or each.off is not None)

    def _switch(self, each: Field, phrase: str) -> None:
        given = self.values.of.get(each.name, [])
        if each.off in given or (each.choices and len(given) > 1):
            return
        odds = self.uses.probabilities(phrase)
        match max(odds, key=odds.__getitem__):
            case Use.BOTH:
                self.values.of[each.name] = [*(given or [each.on]), each.off]
            case Use.OFF if not given or each.choices:
                self.values.of[each.name] = [each.off]
            case _:
                self.values.of[each.name] = given or [each.on]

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
