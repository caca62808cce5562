"""A sweep of narrower models, a power law through their losses, and its prediction for the model of the spec."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core import SurefootError
from ...core.plots import Line, Plot
from ..recipe import Recipe
from ..results import Findings, Trained
from .runs import Run

_WIDTHS = (1 / 8, 3 / 16, 1 / 4, 5 / 16, 3 / 8, 1 / 2)  # of the spec's
_FEWEST_SIZES = 4
_FLOORS = np.linspace(0, 0.99, 100)  # of the least loss seen
_RESAMPLES, _CLOSE = 400, 0.03


@dataclass(frozen=True)
class PowerLaw:
    """loss = floor + scale * size ** -exponent"""

    floor: float
    scale: float
    exponent: float

    def __call__(self, size: np.ndarray | float) -> np.ndarray:
        return self.floor + self.scale * np.asarray(size, float) ** -self.exponent

    @staticmethod
    def fit(sizes: np.ndarray, losses: np.ndarray) -> "PowerLaw":
        """Above each possible floor the law is a straight line in logarithms. The one that misses least wins."""
        floors = _FLOORS * losses.min()
        slopes, levels = np.polyfit(np.log(sizes), np.log(losses[:, None] - floors), 1)
        misses = floors + np.exp(levels + slopes * np.log(sizes)[:, None]) - losses[:, None]
        best = np.square(misses).sum(0).argmin()
        return PowerLaw(float(floors[best]), float(np.exp(levels[best])), float(-slopes[best]))


def smaller(recipe: Recipe) -> dict[str, Recipe]:
    unit = 2 * recipe.heads  # Each head needs an even share.
    widths = sorted({round(recipe.width * share / unit) * unit for share in _WIDTHS} - {0, recipe.width})
    if len(widths) < _FEWEST_SIZES:
        raise SurefootError(
            f"A width of {recipe.width} with {recipe.heads} heads leaves fewer than {_FEWEST_SIZES} narrower models "
            "to fit a law to. Raise the width, or use fewer heads."
        )
    return {f"width-{width}": recipe.changed(width=width) for width in widths}


def study(recipe: Recipe, run: Run, _: Path) -> Trained:
    sweep = [run(name, each).metrics for name, each in smaller(recipe).items()]
    sizes, losses = (np.array([each[name] for each in sweep], float) for name in ("parameters", "val_loss"))
    law = PowerLaw.fit(sizes, losses)
    large = run("", recipe)
    return large.plus(_findings(law, sizes, losses, large.metrics["parameters"], large.metrics["val_loss"]))


def _refitted(law: PowerLaw, sizes: np.ndarray, losses: np.ndarray) -> list[PowerLaw]:
    """To losses with new noise. Its size is drawn too, since so few misses say little of it."""
    freedom, random = len(sizes) - 3, np.random.default_rng(0)
    noise = np.sqrt(np.square(losses - law(sizes)).sum() / random.chisquare(freedom, (_RESAMPLES, 1)))
    again = law(sizes) + noise * random.standard_normal((_RESAMPLES, len(sizes)))
    return [PowerLaw.fit(sizes, each.clip(1e-6)) for each in again]


def _interval(values: Sequence[np.ndarray | float]) -> list:
    return np.quantile(np.array(values), [0.025, 0.975], axis=0).tolist()


def _findings(law: PowerLaw, sizes: np.ndarray, losses: np.ndarray, size: float, loss: float) -> Findings:
    laws, every = _refitted(law, sizes, losses), np.append(sizes, size)
    predicted, (lows, highs) = float(law(size)), _interval([each(every) for each in laws])
    least, most = _interval([each.exponent for each in laws])
    error = abs(predicted - loss) / loss
    summary = [
        f"{len(sizes)} models of {sizes[0]:,.0f} to {sizes[-1]:,.0f} parameters fit loss = {law.floor:.3g} + "
        f"{law.scale:.3g} * size^{-law.exponent:.3f}. The exponent's 95% interval is {least:.3f} to {most:.3f}.",
        f"For {size:,.0f} parameters that predicts {predicted:.3f} ({lows[-1]:.3f} to {highs[-1]:.3f}). "
        f"The run then gave {loss:.3f}, so the prediction was {error:.1%} off.",
    ]
    line = Line("measured", every.tolist(), [*losses.tolist(), loss], lows, highs, law(every).tolist())
    plot = Plot(
        "Loss against size; the last point was predicted", "parameters", "validation loss", [line], True, True
    )
    metrics = {
        "val_loss": loss,
        "predicted_loss": predicted,
        "prediction_error": error,
        "exponent": law.exponent,
    }
    return Findings(metrics=metrics, summary=summary, confirmed=error <= _CLOSE and least > 0, plots=[plot])
