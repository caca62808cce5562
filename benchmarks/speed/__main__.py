"""Surefoot, transformers and llama.cpp side by side, with the same threads and prompts. See docs/speed.md."""

import argparse
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import answers
import launches
import tokens
import torch
from engines import Engine, LlamaCpp, Local, local_model

from surefoot.agent.window import worked
from surefoot.core import Request, UserMessage
from surefoot.evals.suite import Sample
from surefoot.evals.suites.notes_qa import NOTES_QA
from surefoot.models import DEFAULT_MODEL
from surefoot.models.placement import choose_placement
from surefoot.retrieval import NotesIndex
from surefoot.tools.calculator import calculate
from surefoot.tools.notes import notes_tools

_SAMPLE = 8
_KINDS = ("Q8_0", "Q4_K_M")


@dataclass
class Bench:
    """Each part yields lines of the report."""

    options: argparse.Namespace
    index: NotesIndex
    work: Path
    samples: list[Sample]

    def tokens(self) -> Iterator[str]:
        flash = {f"llama.cpp {kind}, flash attention": self._peer(kind, True) for kind in _KINDS}
        measured = tokens.rates(self._engines() | flash, self._text())
        best = list(map(max, measured["llama.cpp Q8_0"], measured["llama.cpp Q8_0, flash attention"]))
        for name, (prefill, decode) in measured.items():
            ratios = f"{prefill / best[0]:.2f}x and {decode / best[1]:.2f}x the best of Q8_0"
            yield f"{name}: prefill {prefill:.0f} and decode {decode:.1f} tokens/s, {ratios}"

    def perplexity(self) -> Iterator[str]:
        measured = {name: tokens.perplexity(engine, self._text()) for name, engine in self._engines().items()}
        for name, value in measured.items():
            yield f"{name}: {value:.3f} ({value / measured['transformers fp32'] - 1:+.2%})"

    def drafts(self) -> Iterator[str]:
        model, peer = local_model(self.options.model), self._peer("Q8_0")
        search = notes_tools(self.index).list_tools()[0]
        calls = [
            Request([UserMessage(question)], [spec], "required", max_calls=1, max_tokens=100)
            for spec, kind in [(calculate.spec, "calc"), (search, "fact")]
            for question in self._questions(kind)[: _SAMPLE // 2]
        ]
        asked = [*self._questions("fact")[: _SAMPLE // 2], *self._questions("explain")[: _SAMPLE // 2]]
        for name, requests in [
            ("answers", [answers.rag_request(self.index, q) for q in asked]),
            ("calls", calls),
        ]:
            (rate, plain, theirs), same = tokens.drafted(model, peer, requests)
            yield (
                f"{name}: {rate:.1f} tokens/s with drafts ({rate / theirs:.2f}x llama.cpp Q8_0 at {theirs:.1f}), "
                f"{plain:.1f} without; {same} of {len(requests)} replies are the same"
            )

    def batches(self) -> Iterator[str]:
        model, questions = local_model(self.options.model), self._questions("explain")[:_SAMPLE]
        shown = answers.rag_request(self.index, questions[0]).messages[-1].text
        prefix = Request(worked([(shown, "I have read them.")]), max_tokens=48)
        yield f"different questions: {tokens.batched(model, prefix, questions):.2f}x the sequential rate"
        yield f"votes: {tokens.batched(model, prefix, questions[:1] * _SAMPLE):.2f}x the sequential rate"

    def answers(self) -> Iterator[str]:
        model, samples = local_model(self.options.model), self.samples[:: self.options.every]
        assistant = answers.assistant(model, self.index, self.work)
        own, peer = answers.timed(
            [assistant, answers.plain_rag(self._peer("Q4_K_M"), model, self.index)], samples
        )
        for name, (seconds, right) in [("Surefoot", own), ("plain RAG on llama.cpp Q4_K_M", peer)]:
            yield f"{name}: median {seconds:.2f} s ({seconds / peer[0]:.2f}x), {right} of {len(samples)} right"

    def no_compiler(self) -> Iterator[str]:
        samples = self.samples[:: max(1, len(self.samples) // 5)]
        os.environ["SUREFOOT_KERNEL"] = "none"
        for name in (self.options.model, f"hf:{self.options.model}"):
            model = local_model.__wrapped__(name)
            [(seconds, _)] = answers.timed([answers.assistant(model, self.index, self.work)], samples)
            yield f"{name} without the kernel: median {seconds:.1f} s over {len(samples)} answers"

    def launches(self) -> Iterator[str]:
        flags, home = (
            ["--notes", str(self.options.notes), "--model", self.options.model],
            str(self.work / "home"),
        )
        prefill, answer = launches.start_up(flags, home, *self._questions("fact")[:2])
        yield f"a second ask: prefill starts after {prefill:.1f} s, and the answer is there after {answer:.1f} s"
        questions = [sample.input["turns"][0] for sample in self.samples[:: max(1, len(self.samples) // 16)]]
        yield f"a chat of {len(questions)} turns: {launches.chat_memory(flags, home, questions) / 1e9:.2f} GB at most"

    def _engines(self) -> dict[str, Engine]:
        own = {"Surefoot": Local(self.options.model), "transformers fp32": Local(f"hf:{self.options.model}")}
        return {**own, **{f"llama.cpp {kind}": self._peer(kind) for kind in _KINDS}}

    def _peer(self, kind: str, flash_attention: bool = False) -> LlamaCpp:
        """On a CPU, flash attention can speed up its prefill, and slows its decoding."""
        file = self.options.gguf / f"{Path(self.options.model).name}-{kind}.gguf"
        return LlamaCpp(file, flash_attention)

    def _text(self) -> list[int]:
        return local_model(self.options.model).renderer.encode(self.options.text.read_text(encoding="utf-8"))

    def _questions(self, kind: str) -> list[str]:
        return [sample.input["turns"][0] for sample in self.samples if sample.target["kind"] == kind]


PARTS = ("tokens", "perplexity", "drafts", "batches", "answers", "launches", "no_compiler")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gguf", type=Path, required=True, help="a folder with NAME-Q8_0.gguf and NAME-Q4_K_M.gguf"
    )
    parser.add_argument("--notes", type=Path, required=True)
    parser.add_argument("--questions", type=Path, required=True, help="notes-qa records about those notes")
    parser.add_argument("--text", type=Path, required=True, help="at least 2,049 tokens of prose")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--every", type=int, default=1, help="time the answers to every Nth question")
    options = parser.parse_args()
    print(f"{options.model}, {torch.get_num_threads()} threads, {choose_placement('cpu')}")
    with TemporaryDirectory() as work, closing(NotesIndex([options.notes], Path(work) / "index")) as index:
        bench = Bench(options, index, Path(work), NOTES_QA.load(options.questions))
        for part in (part for part in PARTS if part in options.parts):
            for line in getattr(bench, part)():
                print(f"{part}: {line}", flush=True)


if __name__ == "__main__":
    main()
