"""Load a model, decorate a function, and run an agent."""

import sys

from surefoot.agent import Agent
from surefoot.models import load_model
from surefoot.tools import tool


@tool(read_only=True)
def count_letter(word: str, letter: str) -> int:
    """Count how often a letter occurs in a word."""
    return word.lower().count(letter.lower())


agent = Agent(load_model(*sys.argv[1:]), [count_letter])
print(agent.run("Count how often the letter r occurs in the word strawberry.").answer)
