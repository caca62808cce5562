"""Checking a benchmark against files, the notes, a checkpoint's training data or a model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ..core import CallContext, SurefootError
from ..evals.contamination.benchmark import MAX_ITEM_CHARS, read_benchmark
from ..evals.contamination.corpus import Corpus, Source
from ..evals.contamination.paraphrase import ParaphraseJudge
from ..evals.contamination.report import Finding, Report, Verdict
from ..evals.contamination.scan import NothingToScan, scan
from ..retrieval.walk import find_notes
from ..training.manifest import Manifest, read_manifest, trained_sections
from .agents.builder import open_model
from .outputs import Output
from .settings import Settings
from .state import absolute, files_in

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
    overwrite: bool = False,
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
    inputs = [read.file, absolute(reference or read.file), *(source.path for source in sources.sources)]
    output = Output.claim(settings.home, write_unflagged, inputs, overwrite) if write_unflagged else None
    detectors = _detectors(settings, context) if model else None  # A wrong name shows before a long scan.

    findings, summary = (
        [Finding(index=index, text=text, checked=False) for index, text in enumerate(read.texts)],
        None,
    )
    try:
        if sources.roots:
            findings, summary = scan(
                read.texts, sources, ParaphraseJudge(context) if paraphrases else None, context
            )
    except NothingToScan:
        if is_required:
            raise
    if summary is None:
        sources.warnings.append("No corpus was scanned, so the verdicts say nothing.")
    flagged = {finding.index for finding in findings if finding.is_flagged}
    if output:
        output.write(read.without(flagged))
    examined, scores = detectors.examine(read.texts[:model_items], unseen) if detectors else (None, {})
    counts = Counter(finding.verdict for finding in findings)
    return Report(
        items=[each.model_copy(update={"min_k_plus_plus": scores.get(each.index)}) for each in findings],
        counts={verdict: counts[verdict] for verdict in get_args(Verdict)},
        corpus=summary,
        model=examined,
        warnings=sources.warnings,
        unflagged_file=str(output.path) if output else None,
    )


def screen_training_data(
    model: str, texts: Sequence[str], unchecked: list[str], context: CallContext
) -> dict[int, str] | None:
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
        unchecked.append(f"The samples were not checked against the training data. {error}")
        return None
    unchecked += corpus.warnings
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
        corpus.sources += [Source(file, partial(corpus.sections_of, file)) for file in found.files]
        for skipped in found.skipped:
            corpus.skip(*skipped)
        for path in _left_out(root, {*found.files, *dict(found.skipped)}):
            corpus.skip(path, "hidden, ignored or a key file, and so no note; --corpus reads it")
    if model and (manifest := _manifest(settings.model)):
        _add_training_data(corpus, settings.model, manifest)
    return corpus


def _left_out(root: Path, listed: set[Path]) -> Iterator[Path]:
    folders = {folder for path in listed for folder in path.parents if folder.is_relative_to(root)}
    for folder in sorted(folders | {root}) if root.is_dir() else ():
        for entry in sorted(set(folder.iterdir()) - listed - folders):
            if not entry.is_symlink() and any(files_in(entry)):
                yield entry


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
    from ..evals.scoring.likelihood import local

    return Detectors(local(open_model(settings, context)), settings.seed, context)
