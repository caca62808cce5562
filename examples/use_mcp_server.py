"""Give an agent the tools of an MCP server, and decide which calls may run."""

import sys
from pathlib import Path

from surefoot.agent import Agent
from surefoot.models import load_model
from surefoot.servers import connect

with connect([sys.executable, str(Path(__file__).with_name("serve_tools.py"))]) as tools:
    agent = Agent(load_model(*sys.argv[1:]), [tools], approve=lambda spec, call: spec.name == "to_fahrenheit")
    answer = agent.run("Convert 37 Celsius to Fahrenheit.")
print(answer.tool_calls, answer.answer, sep="\n")
