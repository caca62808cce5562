"""Tasks that take several runs. The main run has the job's folder, and each other has a folder in it."""

from collections.abc import Callable
from pathlib import Path

from ..recipe import Recipe
from ..results import Trained
from . import gaps, rewards, scaling
from .runs import Run

_SIDES = {"recall": gaps.shorter, "scaling-law": scaling.smaller, "grpo": rewards.base}
_STUDIES: dict[str, Callable[[Recipe, Run, Path], Trained]] = {
    "recall": gaps.study,
    "scaling-law": scaling.study,
    "grpo": rewards.study,
}
_HYPOTHESES = {
    "scaling-law": "Loss falls predictably, as a power law in the size of the model.",
    "word-vectors": "Word vectors capture relations between words, as in analogies.",
    "reward-model": "A model can be trained to predict which of two replies people prefer.",
    "dpo": "A model can be trained to give the replies that people prefer.",
    "grpo": "Rewarding a model for verifiably correct answers makes it better at them.",
}


def side_runs(recipe: Recipe) -> dict[str, Recipe]:
    """By the names of their folders, those that are known beforehand."""
    return _SIDES[recipe.kind](recipe) if recipe.kind in _SIDES else {}


def carry_out(recipe: Recipe, run: Run, folder: Path) -> Trained:
    return _STUDIES[recipe.kind](recipe, run, folder) if recipe.kind in _STUDIES else run("", recipe)


def hypothesis_of(recipe: Recipe) -> str:
    """What the run tests by itself, if anything. Its findings say whether that held."""
    return (
        gaps.HYPOTHESES[recipe.architecture] if recipe.kind == "recall" else _HYPOTHESES.get(recipe.kind, "")
    )
