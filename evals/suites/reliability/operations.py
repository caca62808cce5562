"""What one step of a chain can ask for: its wordings, its right value, and a call that would give it."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

KEYS = range(2, 151)
"""The values that the notes have an entry for."""
TOOLS = {"arithmetic": "calculate", "notes": "search_notes", "code": "run_python"}


@dataclass(frozen=True)
class Operation:
    """In each template, {n} is the value so far and {k} is the step's own constant."""

    kind: str
    apply: Callable[[int, int], float]
    argument: str
    wordings: Sequence[str]
    constants: Sequence[int] = (0,)


def _entry(table: str, key: int) -> int:
    return random.Random(f"{table} {key}").choice(KEYS)


NOTES = {
    "lockers.md": "".join(f"## Locker {n}\nLocker {n} holds {_entry('locker', n)} books.\n\n" for n in KEYS),
    "buses.md": "".join(f"## Bus route {n}\nRoute {n} has {_entry('route', n)} stops.\n\n" for n in KEYS),
}

OPERATIONS = {
    "add": Operation(
        "arithmetic",
        lambda n, k: n + k,
        "{n} + {k}",
        ["Add {k} to {n}.", "What is {n} plus {k}?", "Increase {n} by {k}.", "Give me {k} more than {n}."],
        range(11, 400),
    ),
    "subtract": Operation(
        "arithmetic",
        lambda n, k: n - k,
        "{n} - {k}",
        ["Subtract {k} from {n}.", "Take {k} away from {n}.", "What is {n} minus {k}?", "Reduce {n} by {k}."],
        range(11, 900),
    ),
    "complement": Operation(
        "arithmetic",
        lambda n, k: k - n,
        "{k} - {n}",
        ["Subtract {n} from {k}.", "What is {k} minus {n}?", "Take {n} away from {k}."],
        range(50, 1000),
    ),
    "multiply": Operation(
        "arithmetic",
        lambda n, k: n * k,
        "{n} * {k}",
        ["Multiply {n} by {k}.", "What is {n} times {k}?", "Work out the product of {n} and {k}."],
        range(3, 20),
    ),
    "divide": Operation(
        "arithmetic",
        lambda n, k: n / k,
        "{n} / {k}",
        [
            "Divide {n} by {k}.",
            "What is {n} divided by {k}?",
            "Split {n} into {k} equal parts. How big is each?",
        ],
        range(3, 20),
    ),
    "double": Operation(
        "arithmetic",
        lambda n, _: 2 * n,
        "{n} * 2",
        ["Double {n}.", "What is twice {n}?", "Give me double {n}."],
    ),
    "locker": Operation(
        "notes",
        lambda n, _: _entry("locker", n),
        "locker {n}",
        [
            "Use {n} as a locker number. How many books do my notes say that locker holds?",
            "Look in my notes for the locker whose number is {n}. How many books are in it?",
            "According to my notes, how many books are in the locker with {n} as its number?",
        ],
    ),
    "route": Operation(
        "notes",
        lambda n, _: _entry("route", n),
        "bus route {n}",
        [
            "Treat {n} as a bus route number, and look up how many stops the route has.",
            "Search my notes for the bus route whose number is {n}. How many stops are there?",
            "Take {n} as the number of a bus route. What do my notes give as its number of stops?",
        ],
    ),
    "triangle": Operation(
        "code",
        lambda n, _: n * (n + 1) // 2,
        "print(sum(range(1, {n} + 1)))",
        [
            "Use Python to add up all the integers from 1 to {n}, inclusive.",
            "Run code that sums the whole numbers from 1 up to and including {n}.",
        ],
    ),
    "digit sum": Operation(
        "code",
        lambda n, _: sum(map(int, str(n**3))),
        "print(sum(map(int, str({n} ** 3))))",
        [
            "With Python, cube {n} and add up the digits of the cube.",
            "Write a script that prints the sum of the digits of the cube of {n}.",
        ],
    ),
    "factorial digits": Operation(
        "code",
        lambda n, _: len(str(math.factorial(n))),
        "import math\nprint(len(str(math.factorial({n}))))",
        [
            "Run some code to count the digits in the factorial of {n}.",
            "How many digits does the factorial of {n} have? Use Python.",
        ],
    ),
    "divisor sum": Operation(
        "code",
        lambda n, _: sum(d for d in range(1, n + 1) if n % d == 0),
        "print(sum(d for d in range(1, {n} + 1) if {n} % d == 0))",
        [
            "Use Python to sum all the divisors of {n}, itself included.",
            "In code, add up every positive divisor of {n}, including the number itself.",
        ],
    ),
    "power digits": Operation(
        "code",
        lambda n, k: len(str(k**n)),
        "print(len(str({k} ** {n})))",
        [
            "Use code to find how many digits {k} to the power of {n} has.",
            "In Python, raise {k} to the power of {n} and count the digits.",
        ],
        range(3, 100),
    ),
}
