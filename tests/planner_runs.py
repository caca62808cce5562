"""What the tests of the planner share. They use the real sandbox, and script only the language model."""

from scripted import programmer

from surefoot.agent import Agent

WEIGHT = 'print("Weight:", get_parcel(1005)["kg"])'


def run(tools, request, *programs, **options):
    return Agent(programmer(*programs), tools, **options).run(request)


def last_prompt(agent):
    return "\n".join(message.text for message in agent.model.written[-1].messages)
