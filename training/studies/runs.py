"""What a study is given to work with."""

from collections.abc import Callable

from ..recipe import Recipe
from ..results import Trained

Run = Callable[[str, Recipe], Trained]
"""Trains in the folder of that name, going on from what is there. The main run has no name."""
