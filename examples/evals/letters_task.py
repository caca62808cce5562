"""An eval of an agent with a tool of your own: surefoot eval run examples/evals/letters_task.py"""

from surefoot.evals.tasks import task
from surefoot.tools import tool


@tool(read_only=True)
def count_letter(word: str, letter: str) -> int:
    """Count how often a letter occurs in a word."""
    return word.count(letter)


PAIRS = [("r", "strawberry"), ("s", "mississippi"), ("a", "banana"), ("e", "bookkeeper")]
SUITE = task(
    "letters",
    [{"input": f"How many times is the letter {c} in {word}?", "target": word.count(c)} for c, word in PAIRS],
    tools=[count_letter],
    scorers=["numeric"],
)
