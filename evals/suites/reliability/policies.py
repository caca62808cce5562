"""The agents that the suite compares."""

from collections.abc import Sequence

from ....agent import Agent, Aids, ToolLoop
from ....agent.aids import POLICIES as AIDS
from ....core import Toolset
from ....core.effort import ROUNDS
from ...suite import Setup

POLICIES = (*AIDS, *ROUNDS)


def agent_for(setup: Setup, policy: str, tools: Sequence[Toolset]) -> Agent:
    """`checked` is the default agent, and an effort is that agent at this effort. The others are the plain loop."""
    if policy in ROUNDS:
        return setup.new_agent(tools, effort=policy)
    if policy == "checked":
        return setup.new_agent(tools)
    return setup.new_agent(tools, policy=ToolLoop(), aids=Aids.named(policy))
