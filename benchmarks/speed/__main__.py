"""Surefoot beside llama.cpp, its own earlier release, or the floor that the work sets. See docs/figures.md."""

import argparse
import json
import os
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import answers
import interfaces
import launches
import overheads
import tokens
import torch
from engines import SAMPLES, Engine, LlamaCpp, Local, greedy, local_model

from surefoot.app import Assistant, load_settings
from surefoot.app.resident.link import dismiss
from surefoot.models import DEFAULT_MODEL
from surefoot.models.kernel.target import choose_instruction_set

_SMALL_AND_LARGE = {
    "calculate": ("4817 * 293", " + ".join(f"{n} * 1.5" for n in range(40))),
    "run code": ("print(2**10)", "import numpy as np\nprint(np.sort(np.random.rand(10**7))[0])"),
}


@dataclass
class Bench:
    """Each part yields lines of the report."""

    options: argparse.Namespace
    work: Path

    def tokens(self) -> Iterator[str]:
        measured = tokens.rates(self._engines(), self._text(), self.options.repeats)
        yield from _beside_the_best_peer(measured, "prefill", "decode")

    def batches(self) -> Iterator[str]:
        measured = tokens.batches(self._engines(SAMPLES), self._text(), self.options.repeats)
        yield from _beside_the_best_peer(measured, "decode")

    def busy(self) -> Iterator[str]:
        engines, text = {"own": self._own()}, self._text()
        alone = tokens.rates(engines, text, 1)["own"]
        with tokens.busy_process():
            beside = tokens.rates(engines, text, 1)["own"]
        prefill, decode = beside.prefill / alone.prefill, beside.decode / alone.decode
        yield f"prefill keeps {prefill:.0%} of its rate, and decoding {decode:.0%}"

    def accuracy(self) -> Iterator[str]:
        exact = Local(f"hf:{self.options.model}", "bfloat16")
        engines = {"Surefoot": self._own(), "llama.cpp Q4_K_M": LlamaCpp(self._gguf("Q4_K_M"), False)}
        for name, (divergence, same) in tokens.divergences(exact, engines, self._text()).items():
            yield f"{name}: KL divergence {divergence:.4f}, the same top token {same:.1%}"

    def answers(self) -> Iterator[str]:
        peer, model = (
            LlamaCpp(self._gguf("Q4_0"), False),
            local_model(self.options.model, self.options.precision),
        )
        with Assistant(load_settings(notes=[self.options.notes])) as assistant:
            pairs = list(answers.compare(assistant, peer, model, self._questions()))
        own, plain = map(statistics.median, zip(*pairs, strict=True))
        yield f"median of {len(pairs)}: {own:.1f} s, {own / plain:.2f}x plain RAG on Q4_0 at {plain:.1f} s"

    def launches(self) -> Iterator[str]:
        versions: dict[str, dict[str, str]] = {"Surefoot": {}}
        if released := self.options.released:
            own_state = {
                name: f"{os.environ['SUREFOOT_HOME']}-{name}" for name in ("SUREFOOT_HOME", "HF_ASSETS_CACHE")
            }
            versions["the release, on its own default model"] = {
                "PYTHONPATH": str(released),
                "SUREFOOT_MODEL": "",
                **own_state,
            }
        for name, variables in versions.items():
            first, second = (
                launches.seconds_to_prefill(self.options.notes, q, variables) for q in self._questions()[:2]
            )
            yield f"{name}: prefill starts after {first:.1f} s in a first ask, and {second:.1f} s in a second"

    def memory(self) -> Iterator[str]:
        _, peak = launches.chat_cost(self.options.notes, questions := self._questions())
        yield f"a chat of {len(questions)} turns: {peak / 1e9:.2f} GB at most"

    def summaries(self) -> Iterator[str]:
        for characters in (1_500, 15_000):
            (note := self.work / "introduction.md").write_text(self.options.text.read_text()[:characters])
            seconds, peak = launches.chat_cost(note, ["Summarise introduction.md"])
            yield f"{characters} characters: {seconds:.0f} s of CPU, {peak / 1e9:.2f} GB"

    def features(self) -> Iterator[str]:
        questions = self._questions()
        for size, notes in enumerate([self.options.notes, self.options.large_notes]):
            inputs = {"ask": questions[: 1 + self.options.repeats], "search": questions[-6:]}
            inputs |= {name: [pair[size]] * 6 for name, pair in _SMALL_AND_LARGE.items()}
            for interface, opened in interfaces.INTERFACES.items():
                with opened(notes) as features:
                    for name in features.keys() & self.options.features:
                        seconds = interfaces.least_seconds(features[name], inputs[name])
                        yield f"{name}, {('small', 'large')[size]}, {interface}: {seconds * 1000:.2f} ms"

    def training(self) -> Iterator[str]:
        for name, seconds in overheads.training_steps(self.options.text).items():
            yield f"{name}: {seconds * 1000:.0f} ms a step"

    def rehearsal(self) -> Iterator[str]:
        program = local_model(self.options.model, self.options.precision).renderer.encode(overheads.PROGRAM)
        _, *passes = islice(greedy(self._own(), program), 1 + len(program))
        writing, running = sum(seconds for _, seconds in passes), overheads.rehearsal_seconds(self.work)
        yield f"{running * 1000:.0f} ms, {running / writing:.1%} of the time to write its {len(program)} tokens"

    def _own(self) -> Engine:
        return Local(self.options.model, self.options.precision)

    def _engines(self, sequences: int = 1) -> dict[str, Engine]:
        file = self._gguf("Q4_0")
        peers = {
            f"llama.cpp Q4_0, flash attention {on}": LlamaCpp(file, on, sequences) for on in (False, True)
        }
        return {"Surefoot": self._own(), **peers}

    def _gguf(self, kind: str) -> Path:
        return self.options.gguf / f"{Path(self.options.model).name}-{kind}.gguf"

    def _text(self) -> list[int]:
        return local_model(self.options.model, self.options.precision).renderer.encode(
            self.options.text.read_text(encoding="utf-8")
        )

    def _questions(self) -> list[str]:
        records = map(json.loads, self.options.questions.read_text(encoding="utf-8").splitlines())
        return [record["question"] for record in records][:: self.options.every]


def _beside_the_best_peer(measured: Mapping[str, Sequence[float]], *titles: str) -> Iterator[str]:
    _, *peers = measured.values()
    best = list(map(max, *peers))
    for name, rates in measured.items():
        columns = zip(titles, rates, best, strict=True)
        yield f"{name}: " + ", ".join(
            f"{title} {rate:.1f} ({rate / peer:.2f}x)" for title, rate, peer in columns
        )


PARTS = [name for name, part in vars(Bench).items() if callable(part) and not name.startswith("_")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gguf", type=Path, required=True, help="a folder with NAME-Q4_0.gguf and NAME-Q4_K_M.gguf"
    )
    parser.add_argument("--notes", type=Path, required=True)
    parser.add_argument("--large-notes", type=Path, required=True, help="many more, with those among them")
    parser.add_argument("--questions", type=Path, required=True, help="notes-qa records about those notes")
    parser.add_argument("--text", type=Path, required=True, help="at least 15,000 characters of prose")
    parser.add_argument("--released", type=Path, help="a folder with an earlier release's surefoot package")
    parser.add_argument("--home", type=Path, help="a state folder that keeps the indexes between runs")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--features", nargs="+", default=["ask", "search", *_SMALL_AND_LARGE])
    parser.add_argument("--every", type=int, default=1, help="take every Nth question")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{options.model}, {torch.get_num_threads()} threads, the {choose_instruction_set()} kernel")
    with TemporaryDirectory() as work:
        os.environ["SUREFOOT_HOME"] = str(options.home or Path(work, "home"))
        os.environ |= {"SUREFOOT_MODEL": options.model, "SUREFOOT_PRECISION": options.precision}
        for part in options.parts:
            for line in getattr(Bench(options, Path(work)), part)():
                print(f"{part}: {line}", flush=True)
    dismiss()


if __name__ == "__main__":
    main()
