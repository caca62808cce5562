"""Plan, rehearse, agree: the model writes programs over the tools, and only what they agree on is done."""

from .policy import Planner

__all__ = ["Planner"]
