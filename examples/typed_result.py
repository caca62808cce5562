"""Get a validated pydantic result."""

import sys
from typing import Literal

from pydantic import BaseModel, Field

from surefoot.agent import Agent
from surefoot.models import load_model


class Run(BaseModel):
    optimizer: Literal["SGD", "Adam", "RMSProp"]
    epochs: int = Field(ge=1, le=1000)


agent = Agent(load_model(*sys.argv[1:]))
print(repr(agent.extract("Describe this run: we trained with Adam for 30 epochs.", Run)))
