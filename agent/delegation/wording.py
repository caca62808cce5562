"""The figures, paths and names that a request holds.

They are all that a spec may be filled from, so the model cannot invent a value. What each means is the model's call.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePath

from ..figures import in_digits
from .fields import Field

# Other names of settings and of choices. A space also stands for a hyphen, an underscore or nothing.
_NAMES = {
    "steps": r"steps?|iter(ation)?s?|updates|longer",
    "layers": r"layers?(?! norm)|depths?|deep(er)?(?! learning)|blocks|shallow(er)?",
    "width": r"widths?|wider?|narrow(er)?|dim(ension)?s?|dimensional|units|d model|n embd"
    r"|(embedding|hidden|model) (size|dim(ension)?)s?",
    "heads": r"(n )?heads?",
    "context": r"contexts?|(sequence|seq) len(gth)?s?|windows?|block size|ctx",
    "batch_size": r"(mini )?batch(es)?( sizes?)?(?! norm)|bs",
    "learning_rate": r"learning rates?|lrs?|step sizes?",
    "warmup_steps": r"(steps of )?((learning rate|lr) )?warm(ing)? ups?( steps)?",
    "schedule": r"schedul(es?|ers?|ing)|(rate|lr|cosine) decay|annealing"
    r"|constant(?= (learning|lr|rate))|(?<=rate\s)constant",
    "weight_decay": r"weight decays?|wd|l2",
    "gradient_clip": r"(grad(ient)? )?clip(ping|ped)?",
    "label_smoothing": r"(label )?smoothing",
    "early_stopping": r"early stop(ping)?|stop(ping)? early|patience",
    "momentum": r"momentum|beta 1",
    "dropout": r"drop outs?",
    "optimizer": r"optimi[sz]ers?",
    "tokenizer": r"tokeni[sz](ers?|ations?)|word (level|tokens?|based|model)",
    "vocab_size": r"vocab(ular(y|ies))?( sizes?)?",
    "positions": r"position(s|al)?",
    "activation": r"activations?|non linearit(y|ies)",
    "norm": r"(layer |rms )?norms?|normali[sz]\w+",
    "init": r"inits?|initiali[sz]\w+",
    "seed": r"seeds?",
    "lora_rank": r"(lora )?ranks?(?= (of )?=? \d)|lora ranks?",
    "limit": r"limit|samples|items|questions|examples|tasks|problems|cases",
    "suite": r"suites?|eval\w*|scor(e|ing)|benchmark\w*|test it",
    "bpe": r"bpe|sub words?|byte pair",
    "word": r"(?<!sub-)words?",
    "char": r"char(acter)?s?",
    "adamw": r"adam w?",
    "sgd": r"sgd|gradient descent",
    "rmsprop": r"rms prop",
    "rms": r"rms(?! prop)( norm)?",
    "layer": r"layer norm\w*|layer(?= (or|vs|versus|and) rms)",
    "none": r"no norm\w*|none",
    "rotary": r"rotary|rope",
    "sinusoidal": r"sinusoid(s|al)?|sine",
    "learned": r"learn(ed|t|able)",
    "he": r"he(?! (said|says|claim|told|is|was))|kaiming",
    "xavier": r"xavier|glorot",
    "small": r"small(?! (model|language|transformer|gpt|network|lm|run))",
    "float32": r"(float|fp) 32",
    "bfloat16": r"(bfloat|bf) 16",
    "finetune": r"fine tun\w+|lora",
    "tool-model": r"tool (model|use|using|calling)|calculator",
}
# As these are also plain words, they count only beside the name of their setting or of another of its choices.
_PLAIN_WORDS = {"none", "learned", "he", "small", "word", "constant"}
# Well-known choices that no spec offers. A request for one is refused, and not run with the default.
_NOT_OFFERED = {
    "optimizer": r"adagrad|adadelta|adafactor|nadam|lion|lamb|l bfgs",
    "activation": r"tanh|leaky relu|elu|selu|mish|silu|swish|geglu",
    "norm": r"(batch|group) norm\w*",
    "positions": r"alibi",
    "task": r"cnn|rnn|lstm|gru|resnet|gan|classifier|mnist|cifar|imagenet",
}
_PATH = re.compile(
    r"""(?<!\w)["'`‘“]([^"'`’”\n]*(?:/|\.[A-Za-z]\w{1,5})[^"'`’”\n]*)["'`’”]"""
    r"|(?<![\w/])((?:~|\.{1,2})?/[^\s,;]*[\w/]|[\w./-]*\w\w\.[a-z]\w{1,4}\b|[\w.-]{2,}/(?=[\s,;]|$))"
)
_HUB_ID = re.compile(r"(?<![\w/.-])[A-Za-z][\w-]+/[A-Za-z][\w.]*[-\d][\w.-]*\w(?![\w/])")
_JOB_ID = re.compile(r"(?<![\w/.-])(?:[0-9a-f]{12}|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{6,11})(?![\w/-])")
_FIGURE = re.compile(
    r"""(?<![\w.])(?<![^\W\d]-)(?P<sign>(?<![\d-])-(?=\.?\d))?
    (?:(?:(?P<factor>\d+(?:\.\d+)?)\s?[x×*]\s?)?10\s?(?:\^|\*\*)(?P<power>-?\d{1,2})
      |(?P<grouped>[1-9]\d{0,2}(?:[,_]000)+|[1-9]\d?,\d\d0)(?![\d]|,\d)
      |(?P<plain>0,0\d+(?!\.)|(?:\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,2})?))
    (?P<scale>\s?(?:%|percent\b)|[kKM]\b|\s(?:thousand|million|billion)\b)?(?!\d|st\b|nd\b|rd\b|th\b)""",
    re.VERBOSE,
)
_SCALES = {"": 0, "%": -2, "percent": -2, "k": 3, "thousand": 3, "m": 6, "million": 6, "billion": 9}
# Before anything else, "one" is far more often a pronoun than a figure.
_ONE = re.compile(
    r"\b(?:one|(?:a )?single)(?=[ -](?:attention )?(?:layer|head|block|step|or \w|vs|versus))", re.I
)
_PRONOUN_ONE = re.compile(r"(?<!ty[ -])\b(one)\b(?![ -](?:hundred|thousand|million|point))", re.IGNORECASE)
_TWICE = re.compile(r"\btwice\b(?! as| the)", re.IGNORECASE)
_WORDS_AROUND = 2
_FILE = "that file"


@dataclass(frozen=True)
class Figure:
    written: str
    value: int | float
    place: int
    end: int
    phrase: str
    """With the words on either side."""
    last_word: str
    next_word: str


class Wording:
    def __init__(self, request: str) -> None:
        request = " ".join(request.split())
        self.paths: list[str] = [match[1] or match[2] for match in _PATH.finditer(request)]
        rest = _PATH.sub(_FILE, request)
        self.hub_ids: list[str] = _HUB_ID.findall(rest)
        self.job_ids: list[str] = list(dict.fromkeys(_JOB_ID.findall(rest)))
        self.plain = _PATH.sub(lambda match: PurePath(match[1] or match[2]).name, request)
        """Without the folders of its paths, which would sway a judge of what is asked."""
        pieces = _PRONOUN_ONE.split(
            _ONE.sub("1", _JOB_ID.sub("it", _HUB_ID.sub("the model", _TWICE.sub("2 times", rest))))
        )
        self.text = "".join(piece if row % 2 else in_digits(piece) for row, piece in enumerate(pieces))
        """With numbers in digits, and without paths and ids, whose letters and digits set nothing."""
        self.figures = [self._figure(match) for match in _FIGURE.finditer(self.text)]
        self.outline = _FIGURE.sub(lambda match: "#" * len(match[0]), self.text)

    def names(self, fields: Iterable[Field]) -> list[tuple[Field, re.Match[str]]]:
        """Each place where it names a setting, in order. The "steps" of "warmup steps" is no name."""
        found = [
            (field, match)
            for field in fields
            for match in _compiled(_pattern(field.name)).finditer(self.text)
        ]
        spans = {match.span() for _, match in found}
        whole = [
            (field, match)
            for field, match in found
            if not any(a <= match.start() and match.end() <= b for a, b in spans - {match.span()})
        ]
        return sorted(whole, key=lambda pair: pair[1].start())

    def mentions(self, field: Field) -> bool:
        return _find(_pattern(field.name), self.text) is not None

    def choices(self, field: Field) -> dict[str, int]:
        """Those that it names, in order, each with its place."""
        found = {choice: _find(_pattern(choice), self.text) for choice in field.choices}
        if field.name in _NOT_OFFERED and (other := _find(_NOT_OFFERED[field.name], self.text)):
            found[other[0].lower()] = other
        places = {choice: match.start() for choice, match in found.items() if match}
        if places.keys() <= _PLAIN_WORDS and not self.mentions(field):
            return {}
        return dict(sorted(places.items(), key=lambda pair: pair[1]))

    def paths_after(self, place: int) -> list[str]:
        return self.paths[self.text[:place].count(_FILE) :]

    def _figure(self, match: re.Match[str]) -> Figure:
        if match["power"]:
            value = Decimal(match["factor"] or 1).scaleb(int(match["power"]))
        else:
            value = Decimal(re.sub("[,_]", "", match["grouped"] or "") or match["plain"].replace(",", "."))
        value = value.scaleb(_SCALES[(match["scale"] or "").strip().lower()]) * (-1 if match["sign"] else 1)
        before = re.search(rf"(?:\S+\s+){{0,{_WORDS_AROUND}}}\S*$", self.text[: match.start()][-80:])
        after = re.match(rf"\S*(?:\s+\S+){{0,{_WORDS_AROUND}}}", self.text[match.end() :])
        preceding = re.search(r"([A-Za-z]\w*)[ =:]+$", self.text[: match.start()][-80:])
        following = re.match(r"[ -]?([A-Za-z]+)", self.text[match.end() :])
        return Figure(
            written=match[0],
            value=int(value) if value == int(value) else float(value),
            place=match.start(),
            end=match.end(),
            phrase=f"{before[0] if before else ''}{match[0]}{after[0] if after else ''}",
            last_word=preceding[1].lower() if preceding else "",
            next_word=following[1].lower() if following else "",
        )


def is_name(word: str) -> bool:
    """Whether the word begins a name of some setting or choice."""
    return any(_find(pattern, word) for pattern in _NAMES.values())


def _pattern(name: str) -> str:
    return _NAMES.get(name, re.sub("[_-]", " ", name))


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return _compiled(pattern).search(text)


def _compiled(pattern: str) -> re.Pattern[str]:
    spaced = pattern.replace(" ", r"[\s_-]?")
    return re.compile(rf"(?<![a-z])(?:{spaced})(?![a-z])", re.IGNORECASE)
