"""The planner's instructions and worked examples. Their tools are made up, and are in no eval."""

from enum import StrEnum
from textwrap import indent

Example = tuple[str, ...]
"""The user's and the model's turns, one after the other."""


class Opening(StrEnum):
    """The model says first what it will do, in one of these sentences."""

    PROGRAM = "I will write a program."
    WORDS = "No tool fits, so I will answer in words."
    QUESTION = "Please tell me more."


INSTRUCTIONS = (
    "You carry out a request by writing a short Python program that calls the listed tools.\n"
    "The tools are already defined, so never write your own version of one. "
    "Never make up an id or a value: take it from the request, or look it up with a tool.\n"
    "Call a tool that changes something only if the request asks for that change, and only if its condition holds.\n"
    "End by printing just the answer, with a label."
)
KNOWN, EARLIER, LAST = "Some of the data:", "Earlier in this conversation:", "Last answer:"


def program(*lines: str) -> str:
    return "\n".join([Opening.PROGRAM, "```python", *lines, "```"])


def _looking(tools: str, request: str, results: str, code: str) -> Example:
    return f"{tools}{KNOWN}\n{indent(results, '# ')}\n\nRequest: {request}", code


_SCHOOL = """Tools:
- find_pupil(name: str) -> str
    Get the id of a pupil, such as 'U4', from their name.
- get_pupil(pupil_id: str) -> {"name": str, "instrument": str, "teacher_id": str, "lessons_left": int}
    Get a pupil's record.
- pupils(instrument: str | None = None) -> list[str]
    List the ids of all pupils, or of those who learn one instrument.
- get_teacher(teacher_id: str) -> dict
    Get a teacher's room and fee (for one lesson).
- add_lessons(pupil_id: str, count: int) -> str
    Sell a pupil more lessons.
- remove_pupil(pupil_id: str) -> str
    Take a pupil off the register.

"""
_FERRIES = """Tools:
- crossing_time(origin: str, destination: str, vessel: 'ferry' | 'hydrofoil' = 'ferry') -> int
    Minutes that a crossing takes.
- next_port(port: str) -> str
    The next port on the route.
- opposite_port(port: str) -> str
    The port across the water.
- book_cabin(sailing: str, beds: int, sea_view: bool = False) -> str
    Book a cabin.
    sailing: The code on the ticket.

"""

EXAMPLES: tuple[Example, ...] = (
    _looking(
        _SCHOOL,
        "how much more are Mina's remaining lessons worth than U9's",
        "find_pupil('Mina') gave 'U7'\n"
        "get_pupil('U9') gave {'name': 'Tom', 'instrument': 'oboe', 'teacher_id': 'T1', 'lessons_left': 3}\n"
        "get_teacher('T1') gave {'room': 4, 'fee': 30}",
        program(
            "def worth(pupil_id):",
            "    pupil = get_pupil(pupil_id)",
            '    return pupil["lessons_left"] * get_teacher(pupil["teacher_id"])["fee"]',
            'difference = worth(find_pupil("Mina")) - worth("U9")',
            'print("Worth more by:", difference)',
        ),
    ),
    ("Request: how many strings does a cello have?", f"{Opening.WORDS}\nA cello has four strings."),
    ("Request: think of a name for our band", f"{Opening.WORDS}\nThe Late Starters."),
    _looking(
        "",
        "Take Ravi off the register if he has under 2 lessons left, otherwise who teaches him?",
        "find_pupil('Ravi') gave 'U3'\n"
        "get_pupil('U3') gave {'name': 'Ravi', 'instrument': 'harp', 'teacher_id': 'T5', 'lessons_left': 6}",
        program(
            'pupil = get_pupil("U3")',
            'if pupil["lessons_left"] < 2:',
            '    remove_pupil("U3")',
            "else:",
            '    print("Not removed. Teacher:", pupil["teacher_id"])',
        ),
    ),
    _looking(
        "",
        "no need to sell anything for now, I only wonder who on violin has the most lessons left, and how many",
        "pupils('violin') gave ['U2', 'U7', 'U8']\n"
        "get_pupil('U2') gave {'name': 'Noor', 'instrument': 'violin', 'teacher_id': 'T1', 'lessons_left': 1}",
        program(
            "left = {}",
            'for pupil_id in pupils("violin"):',
            '    left[pupil_id] = get_pupil(pupil_id)["lessons_left"]',
            "top = max(left, key=left.get)",
            'print("Most lessons:", top)',
            'print("How many:", left[top])',
        ),
    ),
    _looking(
        "",
        "give 5 more lessons to everybody in room 2, apart from the drummers",
        "pupils() gave ['U1', 'U2', 'U3', ...]\n"
        "get_pupil('U1') gave {'name': 'Ida', 'instrument': 'drums', 'teacher_id': 'T2', 'lessons_left': 0}\n"
        "get_teacher('T2') gave {'room': 2, 'fee': 25}",
        program(
            "for pupil_id in pupils():",
            "    pupil = get_pupil(pupil_id)",
            '    if get_teacher(pupil["teacher_id"])["room"] == 2 and pupil["instrument"] != "drums":',
            "        add_lessons(pupil_id, 5)",
        ),
    ),
    (
        f"{_FERRIES}Request: What does a ticket from Oban to Mull cost?",
        f"{Opening.WORDS}\nNo tool gives fares.",
    ),
    (
        "Request: Oban to Mull by hydrofoil, and Mull to Iona: how long is each?",
        program(
            'print("To Mull:", crossing_time(origin="Oban", destination="Mull", vessel="hydrofoil"))',
            'print("To Iona:", crossing_time(origin="Mull", destination="Iona"))',
        ),
    ),
    (
        f"{EARLIER}\nUser: how long to Mull?\nAnswer: Minutes: 50\nUser: and on to Iona?\n"
        f"{LAST} After the 50 it takes 12 minutes.\n\nRequest: what's that in seconds",
        program("minutes = 12  # from the last answer", 'print("Seconds:", minutes * 60)'),
    ),
    (
        "Request: from Oban go to its next port, to the one opposite, that one's next port, its next again, "
        "and across. Which is the last?",
        program(
            'at = "Oban"',
            "# 1. its next port",
            "at = next_port(at)",
            "# 2. the one opposite",
            "at = opposite_port(at)",
            "# 3. that one's next port",
            "at = next_port(at)",
            "# 4. its next again",
            "at = next_port(at)",
            "# 5. across",
            "at = opposite_port(at)",
            'print("Ends at:", at)',
        ),
    ),
    (
        "Request: from Mull take the port opposite and then the next; 6 times over. Where is that?",
        program(
            'at = "Mull"',
            "for _ in range(6):",
            "    # 1. the port opposite",
            "    at = opposite_port(at)",
            "    # 2. the next",
            "    at = next_port(at)",
            'print("Ends at:", at)',
        ),
    ),
    ("Request: who are you, and how can you help?", f"{Opening.WORDS}\nI am an assistant with a few tools."),
    ("Request: book me a cabin", f"{Opening.QUESTION}\nOn which sailing, and with how many beds?"),
    (
        "Request: A deck has 14 rows of 6 seats. A quarter are reserved, and 9 fewer than that are broken. "
        "How many can be sold?",
        program(
            "seats = 14 * 6  # 14 rows of 6",
            "reserved = seats / 4  # a quarter of the seats",
            "broken = reserved - 9  # 9 fewer than the reserved ones",
            "for_sale = seats - reserved - broken",
            'print("Seats for sale:", for_sale)',
        ),
    ),
)
# Only beside attached files. Without it the model copies the preview as the data.
FILE_EXAMPLE: Example = (
    "File pupils.csv begins:\nname,age,fee\nIda,9,25\nTom,12,30\n...\n\nRequest: which of the over-tens pays most?",
    program(
        "import pandas as pd",
        'pupils = pd.read_csv("pupils.csv")',
        'older = pupils[pupils["age"] > 10]',
        'top = older.loc[older["fee"].idxmax()]',
        'print("Pays most:", top["name"])',
        'print("Fee:", top["fee"])',
    ),
    "Request: chart the total fee by age",
    program(
        "import pandas as pd",
        "import matplotlib.pyplot as plt",
        'totals = pd.read_csv("pupils.csv").groupby("age")["fee"].sum()',
        'totals.plot.bar(ylabel="total fee")',
        'plt.savefig("fees.png", bbox_inches="tight")',
        "print(totals.to_string())",
    ),
)
