"""Checking a benchmark against files, the notes, a checkpoint's training data or a model."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ..core import CallContext, SurefootError
from ..core.storage import write_atomically
from ..evals.contamination.benchmark import MAX_ITEM_CHARS, Benchmark, read_benchmark
from ..evals.contamination.corpus import Corpus, Source
from ..evals.contamination.paraphrase import ParaphraseJudge
from ..evals.contamination.report import Finding, Report, Verdict
from ..evals.contamination.scan import NothingToScan, scan
from ..retrieval.readers import read_document
from ..retrieval.walk import find_notes
from ..training.manifest import Manifest, read_manifest, trained_sections
from .assemble import open_model
from .settings import Settings
from .state import absolute

if TYPE_CHECKING:
    from ..evals.contamination.detectors import Detectors

MODEL_ITEMS = 100


def check_contamination(
    settings: Settings,
    benchmark: str | Path,
    *,
    fields: Sequence[str] = (),
    corpus: Sequence[str | Path] = (),
    notes: bool = False,
    model: bool = False,
    reference: str | Path | None = None,
    model_items: int = MODEL_ITEMS,
    paraphrases: bool = True,
    write_unflagged: str | Path | None = None,
    context: CallContext | None = None,
) -> Report:
    """`notes` and `model` say whether to check those of the settings. A model brings its training data along."""
    context = context or CallContext()
    if reference and not model:
        raise SurefootError("--reference is for the checks of a model. Give --model too.")
    if model and settings.base_url:
        raise SurefootError("The checks of a model need token probabilities, which a server does not give.")
    read = read_benchmark(absolute(benchmark), fields)
    unseen = read_benchmark(absolute(reference), fields).texts[:model_items] if reference else []
    sources = _corpus(settings, corpus, notes, model)
    if read.file in (source.path.resolve() for source in sources.sources):
        sources.warnings.append(f"The benchmark's own file is in the corpus: {read.file}.")
    is_required = bool(corpus or notes or write_unflagged) or not model
    if is_required and not sources.roots:
        raise SurefootError("There is no corpus to check against. Give --corpus or --notes.")
    output = _checked_output(absolute(write_unflagged), read, sources) if write_unflagged else None
    detectors = _detectors(settings, context) if model else None  # A wrong name shows before a long scan.

    findings, summary = [Finding(index=index, text=text) for index, text in enumerate(read.texts)], None
    try:
        if sources.roots:
            findings, summary = scan(
                read.texts, sources, ParaphraseJudge(context) if paraphrases else None, context
            )
    except NothingToScan:
        if is_required:
            raise
    flagged = {finding.index for finding in findings if finding.is_flagged}
    if output:
        _write(output, read.without(flagged))
    examined, scores = detectors.examine(read.texts[:model_items], unseen) if detectors else (None, {})
    counts = Counter(finding.verdict for finding in findings)
    return Report(
        items=[each.model_copy(update={"min_k_plus_plus": scores.get(each.index)}) for each in findings],
        counts={verdict: counts[verdict] for verdict in get_args(Verdict)},
        corpus=summary,
        model=examined,
        warnings=sources.warnings,
        unflagged_file=str(output) if output else None,
    )


def screen_training_data(model: str, texts: Sequence[str], context: CallContext) -> dict[int, str] | None:
    """Where each text stands in the data of a checkpoint trained here. None if there is no such data to read."""
    corpus = Corpus()
    try:
        if (manifest := _manifest(model)) is None or not manifest.sources:
            return None
        _add_training_data(corpus, model, manifest)
        findings, _ = scan(
            [text[:MAX_ITEM_CHARS] for text in texts], corpus, ParaphraseJudge(context), context
        )
    except SurefootError as error:  # The eval itself is still worth having.
        context.report(f"The samples were not checked against the training data. {error}")
        return None
    for warning in corpus.warnings:
        context.report(warning)
    return {
        finding.index: f"{finding.verdict}: {finding.source.path}{finding.source.locator()}"
        for finding in findings
        if finding.source
    }


def _corpus(settings: Settings, paths: Sequence[str | Path], notes: bool, model: bool) -> Corpus:
    corpus = Corpus()
    for path in paths:
        if path == "":  # as from an unset shell variable: it would mean the whole working folder
            raise SurefootError("The path of a corpus is empty.")
        if manifest := _manifest(str(path)):
            _add_training_data(corpus, str(path), manifest)
        else:
            corpus.add(absolute(path))
    for root in settings.notes if notes else ():
        found = find_notes(root)
        corpus.roots.append(str(root))
        corpus.sources += [Source(file, partial(read_document, file)) for file in found.files]
        for skipped in found.skipped:
            corpus.skip(*skipped)
    if model and (manifest := _manifest(settings.model)):
        _add_training_data(corpus, settings.model, manifest)
    return corpus


def _manifest(model: str) -> Manifest | None:
    return read_manifest(absolute(model.removeprefix("hf:")))


def _add_training_data(corpus: Corpus, model: str, manifest: Manifest) -> None:
    corpus.roots.append(f"the training data of {model}")
    corpus.sources += [Source(Path(s.path), partial(trained_sections, manifest, s)) for s in manifest.sources]
    if manifest.base_model:
        corpus.warnings.append(f"Not scanned: what the base model {manifest.base_model} was trained on.")
    if not manifest.sources:
        corpus.warnings.append(f"Not scanned: the data of {model}, which was generated and not kept.")


def _detectors(settings: Settings, context: CallContext) -> "Detectors":
    from ..evals.contamination.detectors import Detectors
    from ..evals.likelihood import local

    return Detectors(local(open_model(settings, context)), settings.seed, context)


def _checked_output(file: Path, benchmark: Benchmark, corpus: Corpus) -> Path:
    """A scan may take minutes, so this is refused before it."""
    if file in (benchmark.file, *(source.path.resolve() for source in corpus.sources)):
        raise SurefootError(f"{file} is the benchmark or a part of the corpus. Write to another file.")
    if (file.exists() and not file.is_file()) or not os.access(file.parent, os.W_OK | os.X_OK):
        raise SurefootError(f"Cannot write {file}: name a file in a folder that exists and is writable.")
    return file


def _write(file: Path, text: str) -> None:
    try:
        write_atomically(file, text)
    except OSError as error:
        raise SurefootError(f"Cannot write {file}: {error.strerror}.") from None
