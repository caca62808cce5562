"""Remembering a letter across a gap of `context` tokens."""

from tokenizers import Tokenizer

from ..data import made_up
from ..data.sequences import Listed, replying
from ..material import Material
from ..objectives import Forward
from ..results import Findings
from ..subject import Subject
from .language import TEXT_TEMPLATE, new_decoder, own_subject
from .reach import gradient_reach, reach_plot

_MOST_ITEMS, _REACH_ROWS = 50_000, 16


def recall_subject(material: Material, tokenizer: Tokenizer) -> Subject:
    recipe = material.recipe
    count = min(recipe.steps * recipe.batch_size, _MOST_ITEMS)
    trained, held_out = (
        [
            replying(each.ids[:-1], each.ids[-1:])
            for each in tokenizer.encode_batch_fast([*map("".join, items)])
        ]
        for items in made_up.recall(recipe.seed, recipe.context, count)
    )
    # Room for the question mark and the answer.
    decoder = new_decoder(recipe.changed(context=recipe.context + 2), tokenizer.get_vocab_size())
    reach = gradient_reach(decoder, held_out[:_REACH_ROWS])

    def conclude(forward: Forward) -> Findings:
        passes = (
            forward(held_out[at : at + recipe.batch_size])
            for at in range(0, len(held_out), recipe.batch_size)
        )
        right = sum(int((logits.argmax(-1) == targets).sum()) for logits, targets in passes)
        metrics = {"accuracy": right / len(held_out), "gradient_at_gap": reach[-1]}
        return Findings(metrics=metrics, main="accuracy", plots=[reach_plot("before training", reach)])

    return own_subject(
        recipe, decoder, tokenizer, TEXT_TEMPLATE, Listed(trained), held_out, conclude=conclude
    )
