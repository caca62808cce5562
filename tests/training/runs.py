"""Small data, and runs that take a moment."""

import json
import random

from safetensors.torch import load_file

from surefoot.core import CallContext
from surefoot.training import TrainSpec, train

TINY = {
    "tokenizer": "char",
    "layers": 1,
    "heads": 2,
    "width": 16,
    "context": 16,
    "batch_size": 4,
    "steps": 10,
}
# One path on every machine, whatever it has.
PLAIN = {"device": "cpu", "precision": "float32"}


def prose(words=400, seed=0):
    return " ".join(random.Random(seed).choices(["warmup", "decay", "loss", "step", "café", "norm"], k=words))


def tiny_spec(corpus, **changes):
    return TrainSpec.checked(**TINY | PLAIN | {"data": str(corpus)} | changes)


def weights_of(checkpoint):
    return {name: value.tolist() for name, value in load_file(checkpoint / "model.safetensors").items()}


def stopping_at(step):
    """A context that is cancelled once this many steps are done."""
    context = CallContext(lambda now: (now.task, now.done) == ("Training", step) and context.cancel.set())
    return context


def train_tiny(corpus, folder, call_context=None, **changes):
    return train(tiny_spec(corpus, **changes), folder, call_context)


def write_chats(file, lines):
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
    return file


def exchange(question, answer):
    return {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]}
