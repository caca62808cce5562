"""What Surefoot adds to the work itself: in a training step, and in rehearsing a program."""

import itertools
import json
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from torch.nn import functional

from surefoot.core import CallContext
from surefoot.tools.code import CodeRunner
from surefoot.training import TrainSpec
from surefoot.training.hardware import cpu_precision
from surefoot.training.learner import Learner
from surefoot.training.material import gather
from surefoot.training.subjects.language import new_decoder, text_subject

PROGRAM = """total = 0
for city in ["Oslo", "Lima", "Pune", "Graz", "Cork"]:
    total += rainfall(city)
print(f"{total} mm fell in all.")"""


def medians(works: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Seconds. They take turns, after a round that warms them."""

    def seconds(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    _, *rounds = ([seconds(work) for work in works.values()] for _ in range(1 + repeats))
    return dict(zip(works, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def training_steps(text: Path, repeats: int = 12) -> dict[str, float]:
    """The default model and batch with AdamW, against a plain loop in float32 and under autocast."""
    material = gather(TrainSpec.checked(data=str(text), tokenizer="char", optimizer="adamw"), CallContext())
    recipe, vocab_size, steps = material.recipe, material.tokenizer.get_vocab_size(), itertools.count(1)
    subject = text_subject(material, material.tokenizer)
    learner = Learner(recipe, subject, torch.device("cpu"), cpu_precision(recipe))

    def plain_loop(is_mixed: bool) -> Callable[[], None]:
        decoder = new_decoder(recipe, vocab_size)
        optimizer = torch.optim.AdamW(decoder.parameters())

        def step() -> None:
            tokens = torch.randint(vocab_size, (recipe.batch_size, recipe.context + 1))
            with torch.autocast("cpu", torch.bfloat16, enabled=is_mixed):
                loss = functional.cross_entropy(
                    decoder(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten()
                )
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(decoder.parameters(), 1.0)
            optimizer.step()

        return step

    works = {
        "Surefoot": lambda: learner.step(next(steps)),
        "plain": plain_loop(False),
        "autocast": plain_loop(True),
    }
    return medians(works, repeats)


def rehearsal_seconds(work: Path) -> float:
    """PROGRAM in a fresh sandbox, with its five calls answered at once."""
    runner = CodeRunner(work / "files")

    def rehearse() -> None:
        script, calls = runner.run_program(PROGRAM, ["rainfall"], CallContext(), keeps_files=False), 0
        with suppress(StopIteration):
            next(script)
            while calls := calls + 1:
                script.send(json.dumps({"value": 12}).encode())
        assert calls == 5

    return medians({"": rehearse}, 10)[""]
