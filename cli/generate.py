"""`generate`."""

import math
import sys
from typing import Annotated

from typer import Argument, Option

from .options import Json


def generate(
    prompt: Annotated[
        str, Argument(metavar="[PROMPT]", help="The text to go on from.", show_default=False)
    ] = "",
    model: Annotated[
        str | None,
        Option(
            "--model", metavar="MODEL", help="A checkpoint folder, a job's id, `last`, a Hub id or hf:ID."
        ),
    ] = None,
    tokens: Annotated[
        int,
        Option("--tokens", "--max-tokens", metavar="N", min=1, max=10**6, help="The most tokens to write."),
    ] = 300,
    temperature: Annotated[
        float | None,
        Option(metavar="X", min=0, help="Higher is more varied; 0 takes the likeliest token. Default 0.8."),
    ] = None,
    top_p: Annotated[
        float,
        Option(metavar="X", min=0, max=1, help="Sample among the likeliest tokens that hold this share."),
    ] = 0.95,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same text.")] = None,
    chat: Annotated[
        bool, Option("--chat", help="Put the prompt as a user's message, and write the reply.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Sample text from a model, such as one that you trained. Nothing is checked, and no tool is run."""
    from ..app.settings import load_settings
    from ..core import CallContext, Sampling, SurefootError, UserMessage
    from .activity import Activity
    from .screen import print_json, stderr
    from .text import defuse

    if math.isinf(temperature or 0):
        raise SurefootError("--temperature must be a finite number.")
    settings = load_settings(model=model, seed=seed)
    with Activity(stderr()) as activity:
        activity.doing("Preparing the model")
        from ..models.continuation import continue_text
        from ..models.loading import load_local

        loaded = load_local(
            settings.model, settings.device, settings.precision, settings.context_window, 0, activity.context
        )
        activity.context.raise_if_cancelled()
    if loaded.is_encoder_decoder:  # It goes on from nothing, and has one right reply.
        chat, temperature = True, temperature or 0
    temperature = 0.8 if temperature is None else temperature
    start = loaded.renderer.render([UserMessage(prompt)]) if chat else loaded.renderer.defuse(prompt)
    pieces = continue_text(loaded, start, tokens, Sampling(temperature, top_p, settings.seed), CallContext())
    if as_json:
        print_json({"model": settings.model, "prompt": prompt, "text": "".join(pieces)})
        return
    sys.stdout.write("" if chat else defuse(prompt))
    for piece in pieces:
        print(defuse(piece.replace("\r", "")), end="", flush=True)
    print()
