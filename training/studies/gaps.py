"""The recall task as the gap grows, with a new model for each gap."""

from pathlib import Path

from ...core.plots import Line, Plot
from ..data.made_up import KEYS
from ..recipe import Recipe
from ..results import Findings, Trained
from .runs import Run

HYPOTHESES = {
    "rnn": "An RNN has trouble remembering things from far back, because its gradients vanish.",
    "lstm": "An LSTM remembers things from far back.",
    "transformer": "Attention gives a direct link to tokens far back.",
}
_HALVINGS, _SOLVED = 4, 0.9


def shorter(recipe: Recipe) -> dict[str, Recipe]:
    gaps = sorted({gap for halvings in range(1, _HALVINGS + 1) if (gap := recipe.context >> halvings) > 1})
    return {f"gap-{gap}": recipe.changed(context=gap) for gap in gaps}


def study(recipe: Recipe, run: Run, _: Path) -> Trained:
    recipes = shorter(recipe) | {"": recipe}
    runs = [run(name, each) for name, each in recipes.items()]
    gaps, shares = [each.context for each in recipes.values()], [each.metrics["accuracy"] for each in runs]
    listed = ", ".join(f"{share:.0%} at {gap}" for gap, share in zip(gaps, shares, strict=True))
    summary = [
        f"By the gap in tokens, it recalls {listed}. Guessing gives {1 / len(KEYS):.1%}.",
        f"Before training, the gradient {recipe.context} tokens back was "
        f"{runs[-1].metrics['gradient_at_gap']:.2g} times that at the last token.",
    ]
    remembers = shares[-1] >= _SOLVED
    # Failing at every gap says nothing about distance.
    confirmed = remembers != (recipe.architecture == "rnn") if max(shares) >= _SOLVED else None
    plot = Plot(
        "Recall as the gap grows", "gap in tokens", "accuracy", [Line("", gaps, shares)], is_log_x=True
    )
    metrics = {"mean_accuracy": sum(shares) / len(shares)}
    return runs[-1].plus(
        Findings(metrics=metrics, main="mean_accuracy", summary=summary, confirmed=confirmed, plots=[plot])
    )
