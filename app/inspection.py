"""`inspect`: a model's tokens, probabilities and attention, or the words nearest in a set of word vectors."""

from pydantic import BaseModel

from ..core import CallContext, SurefootError
from .settings import Settings
from .state import absolute


class Token(BaseModel, frozen=True):
    id: int
    text: str
    probability: float | None


class Inspected(BaseModel, frozen=True):
    model: str
    tokens: list[Token]
    next: list[Token]
    attended: list[str]
    """What the columns of each map stand for. Its rows are `tokens`."""
    attention: dict[str, list[list[float]]]
    """By title: each layer's mean over its heads, or each head of one layer."""


class Nearest(BaseModel, frozen=True):
    model: str
    nearest: dict[str, float]
    """Each word's cosine."""


def inspect(
    settings: Settings, text: str, top: int, layer: int | None, context: CallContext
) -> Inspected | Nearest:
    from ..training.word_space import WordSpace

    if space := WordSpace.read(absolute(settings.model)):
        return Nearest(model=settings.model, nearest=dict(space.ask(text, top)))
    from ..models.inspection import inspect_text
    from ..models.loading import load_local

    model = load_local(
        settings.model, settings.device, settings.precision, settings.context_window, 0, context
    )
    seen = inspect_text(model, text.encode(errors="replace").decode(), top, context)
    if layer is not None and layer > len(seen.attention):
        raise SurefootError(f"There is no layer {layer}: the model has {len(seen.attention)} with attention.")
    name, maps = (
        (f"layer {layer}, head", seen.attention[layer - 1]) if layer else ("layer", seen.attention.mean(1))
    )

    def token(id: int, probability: float | None = None) -> Token:
        spelled = model.spell(id).decode(errors="backslashreplace") or model.renderer.tokenizer.decode([id])
        return Token(id=id, text=spelled, probability=probability)

    return Inspected(
        model=settings.model,
        tokens=list(map(token, seen.tokens, seen.chances)),
        next=[token(*each) for each in seen.next.items()],
        attended=[token(id).text for id in seen.attended],
        attention={f"{name} {n}": each.double().round(decimals=4).tolist() for n, each in enumerate(maps, 1)},
    )
