"""Watch two turns of one conversation, event by event."""

import sys

from surefoot.agent import Agent, Conversation
from surefoot.core import CallFinished, Checked, Finished
from surefoot.models import load_model
from surefoot.tools.calculator import calculate

agent, conversation = Agent(load_model(*sys.argv[1:]), [calculate]), Conversation()
for question in ["Calculate 4817 * 293", "Thank you!"]:
    for event in agent.stream(question, conversation):
        match event:
            case CallFinished(call, result):
                print(f"call: {call.name}({call.arguments}) gave {result.text}")
            case Checked(check, passed):
                print(f"check: {check} {'passed' if passed else 'failed'}")
            case Finished(answer):
                print(f"{answer.status}: {answer.answer}")
