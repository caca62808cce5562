"""Hand a task to a second agent, which has its own context and tools."""

import sys

from surefoot.agent import Agent, Limits
from surefoot.models import load_model
from surefoot.tools.calculator import calculate

model = load_model(*sys.argv[1:])
helper = Agent(model, [calculate], limits=Limits(steps=4))
agent = Agent(model, [helper.as_tool("ask_mathematician", "Calculate the answer to an arithmetic problem.")])
answer = agent.run("Calculate 4817 * 293")
print(answer.tool_calls, answer.answer, sep="\n")
