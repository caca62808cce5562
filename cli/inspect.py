"""`inspect`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import Json, Overwrite

if TYPE_CHECKING:
    from ..app.inspection import Inspected
    from .screen import Screen

_SHADES = " .:+*#@"


def inspect(
    text: Annotated[str, Argument(metavar="TEXT", help='For word vectors, a word or "king - man + woman".')],
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="A checkpoint folder, a job's id, `last` or a Hub id."),
    ] = None,
    top: Annotated[
        int, Option(metavar="N", min=1, max=1000, help="How many next tokens or words to list.")
    ] = 10,
    layer: Annotated[int | None, Option(metavar="N", min=1, help="Show each head of this layer.")] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Save the attention maps as a .png, .svg or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Show a text's tokens, the probabilities of the next one and the attention maps, or the nearest words."""
    from ..app import inspection
    from ..app.outputs import claim_image
    from ..app.settings import load_settings
    from ..core import SurefootError
    from ..core.plots import draw_maps
    from .activity import Activity
    from .screen import print_json, stderr, stdout
    from .text import line, short_path

    settings = load_settings(model=model)
    image = claim_image(settings.home, plot, overwrite) if plot else None
    with Activity(stderr()) as activity:
        activity.doing("Preparing the model")
        seen = inspection.inspect(settings, text, top, layer, activity.context)
    if as_json:
        print_json(seen)
    elif isinstance(seen, inspection.Nearest):
        stdout().table(["Word", "Cosine"], [[word, f"{cosine:.2f}"] for word, cosine in seen.nearest.items()])
    else:
        _show(stdout(), seen)
    if image:
        if isinstance(seen, inspection.Nearest) or not seen.attention:
            raise SurefootError("There is nothing to plot, since this model has no attention.")
        rows, columns = (
            [repr(token.text)[1:-1] for token in seen.tokens],
            [repr(each)[1:-1] for each in seen.attended],
        )
        image.write(draw_maps(seen.attention, rows, columns, image.path.suffix[1:].lower()))
        stderr().unbroken(line(f"Saved {short_path(image.path)}"))


def _show(screen: "Screen", seen: "Inspected") -> None:
    import numpy as np

    from .text import line

    rows = [[repr(token.text), str(token.id), _percent(token.probability)] for token in seen.tokens]
    titles = ["Token", "Id", "Probability"]
    if seen.attention:
        mean = np.mean(list(seen.attention.values()), axis=0)
        # The first token soaks up spare attention, and would hide the rest.
        for row, weights in zip(rows, mean, strict=True):
            skipped = int(weights[1:].any() and len(seen.attended) == len(rows))
            shades = (weights / weights[skipped:].max()).clip(max=1) * (len(_SHADES) - 1)
            most = seen.attended[skipped + weights[skipped:].argmax()]
            row += [repr(most), "".join(_SHADES[round(shade)] for shade in shades)]
        titles += ["Attends most to", "Attention"]
    screen.table(titles, rows)
    screen.print()
    screen.table(
        ["Next token", "Id", "Probability"],
        [[repr(t.text), str(t.id), _percent(t.probability)] for t in seen.next],
    )
    screen.print()
    about = f"The attention is the mean of {len(seen.attention)} maps. --plot FILE draws each."
    screen.print(line(about if seen.attention else "A recurrent model has no attention.", "dim"))


def _percent(probability: float | None) -> str:
    return "" if probability is None else f"{probability:.2%}"
