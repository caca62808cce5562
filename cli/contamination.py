"""`contamination`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Json, Notes, Overwrite

if TYPE_CHECKING:
    from ..evals.contamination.report import Detection, Finding, ModelSummary, Report
    from .screen import Screen

_SHOWN_FINDINGS = 20
_SHOWN_CHARS = 300
_EVIDENCE = {"strong": "strong evidence", "some": "some evidence", "none": "no evidence"}


def contamination(
    benchmark: Annotated[
        str, Option(metavar="FILE", help="JSON Lines, a JSON array, CSV, or .txt with one item a line.")
    ],
    field: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The field with an item's text. Repeat it to join several."),
    ] = None,
    corpus: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="A file, a folder, or a checkpoint for its training data. Repeatable."),
    ] = None,
    notes: Notes = None,
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="Test this model, and its training data if trained here."),
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="FILE", help="Items of the same kind that the model cannot have seen, for Min-K%++."),
    ] = None,
    model_items: Annotated[
        int, Option(metavar="N", min=1, help="The model is tested on the first N items.")
    ] = 100,
    paraphrases: Annotated[bool, Option(help="Also look for paraphrases, with two small models.")] = True,
    write_unflagged: Annotated[
        str | None,
        Option("--write-unflagged", "-o", metavar="FILE", help="Write the benchmark without flagged items."),
    ] = None,
    overwrite: Overwrite = False,
    show_all: Annotated[bool, Option("--all", help=f"Show more than {_SHOWN_FINDINGS} findings.")] = False,
    as_json: Json = False,
) -> None:
    """Look for a benchmark's items in a corpus, or for signs of them in a model. Default: in your notes."""
    from ..app.contamination import check_contamination
    from ..app.folders import SAMPLE_NOTES
    from ..app.settings import load_settings
    from .activity import Activity
    from .screen import print_json, stderr, stdout
    from .text import line

    settings = load_settings(notes=notes, model=model)
    with Activity(stderr()) as activity:
        report = check_contamination(
            settings,
            benchmark,
            fields=field or (),
            corpus=corpus or (),
            notes=bool(notes) or not (corpus or model or settings.notes == (SAMPLE_NOTES,)),
            model=bool(model),
            reference=reference,
            model_items=model_items,
            paraphrases=paraphrases,
            write_unflagged=write_unflagged,
            overwrite=overwrite,
            context=activity.context,
        )
    for warning in report.warnings if show_all else report.warnings[:_SHOWN_FINDINGS]:
        stderr().unbroken(line(warning, "yellow"))
    if not show_all and (more := report.warnings[_SHOWN_FINDINGS:]):
        stderr().print(line(f"{len(more):,} more warnings are left out. --all shows them.", "yellow"))
    if as_json:
        print_json(report)
        return
    _show_corpus(stdout(), report, show_all)
    if report.model:
        _show_model(stdout(), report.model)


def _show_corpus(screen: "Screen", report: "Report", show_all: bool) -> None:
    from .text import counted, line, short_path

    if (corpus := report.corpus) is None:
        screen.print("No corpus was scanned, so nothing can be said of any one item.")
        return
    flagged = [finding for finding in report.items if finding.is_flagged]
    for finding in flagged if show_all else flagged[:_SHOWN_FINDINGS]:
        _show_finding(screen, finding)
    if not show_all and (more := flagged[_SHOWN_FINDINGS:]):
        screen.print(f"{len(more):,} more are left out. --all or --json shows them.\n", style="dim")
    scanned = f"{counted(corpus.files, 'file')}, {counted(corpus.characters, 'character')}"
    screen.print(
        f"{len(flagged):,} of {counted(len(report.items), 'item')} found in {scanned}.", style="bold"
    )
    counts = {verdict.replace("_", " "): f"{count:,}" for verdict, count in report.counts.items()}
    screen.table(
        [], list((counts | ({} if corpus.paraphrases else {"paraphrase": "not looked for"})).items())
    )
    if report.warnings:
        screen.print(
            f"Not all was checked: see the {counted(len(report.warnings), 'warning')}.", style="yellow"
        )
    baseline = sum(bool(finding.shares_13_words) for finding in report.items)
    screen.print(f"A 13-gram check would flag {baseline:,}.", style="dim")
    if report.unflagged_file:
        kept = counted(len(report.items) - len(flagged), "item")
        screen.unbroken(line(f"Wrote {kept} to {short_path(report.unflagged_file)}"))


def _show_finding(screen: "Screen", finding: "Finding") -> None:
    from .text import brief, line, place, plain

    assert finding.source
    score = "" if finding.verdict == "verbatim" else f" ({finding.score:.2f})"
    screen.unbroken(line(f"Item {finding.index}: {finding.verdict}{score}  ", "bold"), place(finding.source))
    if finding.verdict != "verbatim":
        screen.indented(plain(brief(finding.text, _SHOWN_CHARS)), "    item │ ")
    screen.indented(plain(brief(finding.source.text, _SHOWN_CHARS)), "  corpus │ ")
    screen.print()


def _show_model(screen: "Screen", model: "ModelSummary") -> None:
    from .text import counted, line

    screen.unbroken("\n", line(f"{model.name}, on {counted(model.items, 'item')}", "bold"))
    rows = [
        _row("Min-K%++", model.min_k_plus_plus, "{:.2f}", ""),
        _row("Exchangeability", model.exchangeability, "{:+.1f}", " nats"),
        _row("CoDeC", model.codec, "{:.0%}", ""),
    ]
    screen.table(["Detector", "Figure", "95% interval", "p", "Reading"], rows)
    screen.print("These tests miss light leaks, so no evidence is not proof of none.", style="dim")


def _row(name: str, detection: "Detection | None", form: str, unit: str) -> list[str]:
    if detection is None:
        return [name, "", "", "", "too few items"]
    value, low, high = (form.format(getattr(detection.estimate, part)) for part in ("value", "low", "high"))
    p_value = "" if detection.p_value is None else f"{detection.p_value:.2g}"
    reading = _EVIDENCE[detection.evidence] if detection.evidence else "needs --reference"
    return [name, value + unit, f"{low} to {high}", p_value, reading]
