"""A log as one HTML page that loads nothing and runs nothing, and as a table for spreadsheets."""

import base64
import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from ...core.plots import draw
from ..exhibits import Plot, Table
from ..log import Log
from ..metrics import EvalResult
from ..suite import SampleRecord, Suite
from .comparison import COLUMNS, Comparison, rows_of

_FORMULA = re.compile(r"[\s\x00-\x1f]*[-=+@＝＋－＠]|[\t\r]")
_SHOWN_APART = {"transcript", "answer"}


def as_html(suite: Suite, log: Log, result: EvalResult, comparison: Comparison | None = None) -> str:
    from jinja2 import Environment, StrictUndefined

    exhibits = list(suite.exhibits(log.records)) if log.records else []
    if comparison:
        title = f"Against {comparison.baseline.name}, on {comparison.n:,} paired samples"
        exhibits.insert(0, Table(title, COLUMNS, rows_of(comparison)))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = _as_text
    page = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return page.render(
        log=log,
        result=result,
        plots=[
            (e.title, base64.b64encode(draw([e], "svg")).decode()) for e in exhibits if isinstance(e, Plot)
        ],
        tables=[exhibit for exhibit in exhibits if isinstance(exhibit, Table)],
        failures=[_failure(record) for record in log.records if record.failed],
        flagged=log.provenance.flagged or {},
    )


def _failure(record: SampleRecord) -> dict[str, Any]:
    output = record.output or {}
    transcript = output.get("transcript")
    is_told = isinstance(transcript, list) and all(isinstance(entry, dict) for entry in transcript)
    return {
        "record": record,
        "transcript": transcript if is_told else [],
        "rest": {key: value for key, value in output.items() if not (is_told and key in _SHOWN_APART)},
    }


def as_csv(log: Log) -> str:
    """One row a sample. The mark at its start makes Excel read UTF-8."""
    scores, out = list({name: None for record in log.records for name in record.scores}), io.StringIO()
    rows: list[list[Any]] = [
        ["id", "group", "input", "target", "answer", "error", "flagged", *scores, "seconds"]
    ]
    for record in log.records:
        sample, flag = record.sample, (log.provenance.flagged or {}).get(record.sample.id, "")
        texts = [
            sample.id,
            sample.group,
            sample.text,
            _as_text(sample.target),
            _answer(record),
            record.error or "",
        ]
        rows.append(
            [*texts, flag, *(record.scores.get(name, "") for name in scores), round(record.seconds, 3)]
        )
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([map(_inert, row) for row in rows])
    return "\ufeff" + out.getvalue()


def _answer(record: SampleRecord) -> str:
    match record.output:
        case None:
            return ""
        case {"answer": {"answer": str(text)}} | {"answer": str(text)}:
            return text
        case output:
            return _as_text({key: value for key, value in output.items() if key != "transcript"})


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts as a formula does, even in quotes."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
