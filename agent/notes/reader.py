"""Putting tasks to the model over one set of passages. They come first in each prompt, so they are read once."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core import Passage, Reply, Request, SystemMessage, UserMessage
from ...retrieval import language_of
from ..turn import Steps, Turn
from ..window import Prompt, worked
from .language import ENGLISH
from .quotes import present

_SESSION = "read 0"  # the first of a batch, so that a model with one cache reads nothing twice
SUFFICES = "Do the notes contain enough information to answer the question? Answer Yes or No."
ANSWER = "Answer from the notes, in {}, and explain."
CAREFULLY = "The question may rest on a mistake. If the notes show one, begin by correcting it."
STATED = "Claim: {}\nDo the notes say this, in these or other words? Answer Yes or No."

_INSTRUCTIONS = SystemMessage(
    "You help a student with their own notes. Use only what the notes say, and add nothing from your own knowledge.\n"
    "Give the answer first and then the notes' reason for it, in as few sentences as it takes. "
    "Give a list or a formula whole. If the question assumes something that the notes contradict, correct it. "
    "Speak of the notes themselves only to say what they lack."
)
_TIDES = (
    "Notes:\n# sea: Tides\nSpring tides come at new and full moon, when the sun and the moon pull in line. At the "
    "quarters they pull at right angles, which gives the small neap tides. "
    "The range is $R = H - L$, high water less low."
    "\n\n# ports: Docks\nA wet dock has gates, so that ships stay afloat at low water. The first was opened at "
    "Liverpool in 1715. Docks are built of:"
    "\n* granite, for the walls;\n* oak, for the gates;\n* clay, to seal the floor."
    "\n\nQuestion: "
)
_IN_ENGLISH = ANSWER.format("English")
# Left to itself the model pads an answer with what it knows, and takes a false premise for granted.
_EXAMPLES = [
    (f"{_TIDES}spring vs neap\n\n{SUFFICES}", "Yes"),
    (
        _IN_ENGLISH,
        "Spring tides are the large ones, at new and full moon, when the sun and the moon pull in line. "
        "Neap tides are small, because at the quarters the two pull at right angles.",
    ),
    (STATED.format("Neaps are weak since the two pulls are perpendicular."), "Yes"),
    (STATED.format("There are two high tides a day."), "No"),
    (f"Question: how does a dry dock work\n\n{SUFFICES}", "No"),
    (f"Question: why was the first wet dock built in london\n\n{SUFFICES}", "Yes"),
    (
        f"{_IN_ENGLISH} {CAREFULLY}",
        "It was not built in London. The first wet dock was opened at Liverpool, in 1715.",
    ),
    (STATED.format("The gates keep ships afloat, and protect them from storms."), "No"),
    (f"Question: list what docks are made of\n\n{SUFFICES}", "Yes"),
    (
        _IN_ENGLISH,
        "A dock is built of:\n- granite, for the walls\n- oak, for the gates\n- clay, to seal the floor",
    ),
    (STATED.format("A dock is built of: oak, among other things."), "Yes"),
    (f"Question: ¿un muelle tiene compuertas? ¿y cuánto cuesta?\n\n{SUFFICES}", "Yes"),
    (
        ANSWER.format("Spanish"),
        "Sí, tiene compuertas de roble, para que los barcos sigan a flote con la marea baja. "
        "Los apuntes no dicen cuánto cuesta.",
    ),
    (STATED.format("Las compuertas son de roble."), "Yes"),
    (STATED.format("Spring tides come at the quarters."), "No"),
    (f"Question: what did the lecturer set as homework on tides\n\n{SUFFICES}", "No"),
    (f"Question: how high is a spring tide at Liverpool\n\n{SUFFICES}", "No"),
    (f"Question: tidal range formula?\n\n{SUFFICES}", "Yes"),
    (_IN_ENGLISH, "The range is $R = H - L$, where $H$ is high water and $L$ is low water."),
    (STATED.format("A wet dock has no gates."), "No"),
    ("Those were only examples. From now on, use only the notes in my next message.", "Understood."),
]
_FIXED = [_INSTRUCTIONS, *worked(_EXAMPLES)]


@dataclass(frozen=True)
class Reading:
    turn: Turn
    passages: Sequence[Passage]
    question: str = ""
    language: str = ENGLISH
    """Of what is written."""

    def prompt(self, task: str) -> Prompt:
        parts = [f"Notes:\n{present(self.passages)}", self.question and f"Question: {self.question}", task]
        return Prompt(_FIXED, [UserMessage("\n\n".join(filter(None, parts)))], lasting=True)

    def write(self, task: str, request: Request, draft: bool = False) -> Steps[Reply]:
        return self.turn.generate(_SESSION, self.prompt(task), request, draft)

    @property
    def is_translated(self) -> bool:
        return self.language_of_notes not in ("", self.language)

    @property
    def language_of_notes(self) -> str:
        return language_of(present(self.passages))

    def odds(self, task: str, options: Sequence[str]) -> Steps[dict[str, float]]:
        return (yield from self.turn.choose(_SESSION, self.prompt(task), options)).probabilities

    def odds_of_yes(self, task: str) -> Steps[float]:
        return (yield from self.odds(task, ["Yes", "No"]))["Yes"]
