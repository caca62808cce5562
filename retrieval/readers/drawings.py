"""The text of Office's drawings: shapes, tables, charts and SmartArt. Slides are made of these."""

from collections.abc import Iterator
from typing import Any

from .equations import office_equation
from .extract import closed_up, one_line
from .list_labels import list_label
from .number_formats import as_shown
from .package import RELATION, Link, Package, is_on
from .raised_text import lowered, raised
from .symbol_fonts import PRIVATE_CODE, as_drawn
from .table_headers import Row
from .tables import table_text

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"

_LIST_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_LIST_PATTERNS = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def body_text(body: Any) -> str:
    """All the paragraphs under an element, with their automatic numbers."""
    lines = []
    counts: dict[int, tuple[tuple[str, str], int]] = {}
    for paragraph in body.iter(f"{DRAWING}p"):
        text = closed_up("".join(map(_run_text, paragraph)))
        if not text.strip():
            continue
        properties = paragraph.find(f"{DRAWING}pPr")
        level = 0 if properties is None else int(properties.get("lvl", 0))
        previous = counts.get(level)
        counts = {outer: count for outer, count in counts.items() if outer < level}
        if (numbering := paragraph.find(f"{DRAWING}pPr/{DRAWING}buAutoNum")) is not None:
            scheme = numbering.get("type", ""), numbering.get("startAt", "1")
            number = previous[1] + 1 if previous and previous[0] == scheme else int(scheme[1])
            counts[level] = scheme, number
            pattern = next((own for end, own in _LIST_PATTERNS.items() if scheme[0].endswith(end)), "{}.")
            text = f"{list_label(number, _LIST_STYLES.get(scheme[0][:7], '1'), pattern)} {text}"
        lines.append(text)
    return "\n".join(lines)


def _run_text(run: Any) -> str:
    if run.tag == f"{DRAWING}br":
        return "\n"
    if run.tag not in (f"{DRAWING}r", f"{DRAWING}fld"):
        return " ".join(map(office_equation, run.iter("{*}oMath")))
    text, style = run.findtext(f"{DRAWING}t", ""), run.find(f"{DRAWING}rPr")
    if style is None:
        return text
    if style.get("strike", "noStrike") != "noStrike":
        return ""
    fonts = {font.tag: font.get("typeface", "") for font in style}
    text = PRIVATE_CODE.sub(lambda code: as_drawn(code[0], fonts.get(f"{DRAWING}sym", "Symbol")), text)
    if run.findtext(f"{DRAWING}t", "") == text:
        text = as_drawn(text, fonts.get(f"{DRAWING}latin", ""))
    shift = float(style.get("baseline", "0").rstrip("%"))
    return raised(text) if shift > 0 else lowered(text) if shift < 0 else text


def graphic_texts(package: Package, links: dict[str, Link], frame: Any) -> Iterator[str]:
    """The tables, charts and SmartArt within an element."""
    for graphic in frame.iter(f"{DRAWING}tbl", "{*}chart", "{*}relIds"):
        link = links.get(graphic.get(f"{RELATION}id") or graphic.get(f"{RELATION}dm"))
        if graphic.tag == f"{DRAWING}tbl":
            yield _table_text(graphic)
        elif link and link.kind == "diagramData":
            yield body_text(package.xml(link.target))
        elif link:
            yield from _chart_texts(package.xml(link.target))


def _table_text(table: Any) -> str:
    style = table.find(f"{DRAWING}tblPr")
    rows: list[Row] = []
    for number, row in enumerate(table.iterchildren(f"{DRAWING}tr")):
        cells, spans = {}, {}
        for column, cell in enumerate(row.iterchildren(f"{DRAWING}tc")):
            if is_on(cell.get("hMerge")):
                continue
            is_merged_up = is_on(cell.get("vMerge")) and rows
            if text := rows[-1].cells.get(column) if is_merged_up else one_line(body_text(cell)):
                cells[column] = text
            width = rows[-1].spans.get(column, 1) if is_merged_up else int(cell.get("gridSpan", 1))
            if width > 1:
                spans[column] = min(width, len(row))
        rows.append(
            Row(number, cells, spans, number == 0 and style is not None and is_on(style.get("firstRow")))
        )
    return table_text(rows)


def _chart_texts(chart: Any) -> Iterator[str]:
    """From the values that the file caches, so every type of chart reads alike."""
    titles: dict[str, list[str]] = {}
    for title in chart.iter("{*}title"):
        owner = title.getparent()
        text = one_line(body_text(title) or title.findtext(".//{*}v", ""))
        titles.setdefault("axis" if owner.tag.lower().endswith(("ax", "axis")) else "chart", []).append(text)
    yield " ".join(titles.get("chart", []))
    if axes := ", ".join(filter(None, titles.get("axis", []))):
        yield f"Axes: {axes}"
    from_1904 = any(is_on(flag.get("val", "1")) for flag in chart.iter("{*}date1904"))
    for series in chart.iter("{*}ser"):
        shown = _shown_format(series)
        labels = _points(series.find("{*}cat"), from_1904) or _points(series.find("{*}xVal"), from_1904)
        values = _points(series.find("{*}val"), from_1904, shown) or _points(
            series.find("{*}yVal"), from_1904, shown
        )
        for index, size in _points(series.find("{*}bubbleSize"), from_1904).items():
            values[index] = f"{values.get(index, '')} (size {size})"
        yield series_text(series.findtext("{*}tx//{*}v", ""), labels, values)
    for series in chart.iter("{*}series"):  # Waterfalls, treemaps and the other types from Office 2016.
        source = series.find("{*}dataId")
        for data in chart.iterfind(".//{*}chartData/{*}data"):
            if source is not None and data.get("id") == source.get("val"):
                labels, values = (
                    _points(data.find(f"{{*}}{tag}"), from_1904) for tag in ("strDim", "numDim")
                )
                yield series_text(series.findtext("{*}tx//{*}v", ""), labels, values)


def series_text(name: str, labels: dict[int, str], values: dict[int, str]) -> str:
    points = [f"{labels.get(index, index + 1)}: {value}" for index, value in values.items()]
    # Each line names its series, so that a passage from the middle of a long one does too.
    lines = ("; ".join(points[start : start + 12]) for start in range(0, len(points), 12))
    return "\n".join(f"{name} | {line}" if name else line for line in lines)


def _shown_format(series: Any) -> str:
    """The format of the data labels or else of the value axis, where it holds a unit and is not the cells' own."""
    plot = series.getparent()
    axis_ids = [axis.get("val") for axis in plot.iterfind("{*}axId")][1:2]
    axes = [axis for axis in plot.itersiblings("{*}valAx") if axis.find("{*}axId").get("val") in axis_ids]
    is_share = any(grouping.get("val") == "percentStacked" for grouping in plot.iterfind("{*}grouping"))
    for owner in (series.find("{*}dLbls"), plot.find("{*}dLbls"), *([] if is_share else axes)):
        if owner is not None and not any(is_on(flag.get("val")) for flag in owner.iterfind("{*}showPercent")):
            for shown in owner.iterfind("{*}numFmt"):
                if not is_on(shown.get("sourceLinked")) and shown.get("formatCode", "").strip("0#.,"):
                    return shown.get("formatCode")
    return ""


def _points(source: Any, from_1904: bool, shown_format: str = "") -> dict[int, str]:
    if source is None:
        return {}
    levels = source.findall(".//{*}lvl") or [source]
    code = source.findtext(".//{*}formatCode") or levels[0].get("formatCode") or "General"
    texts = [
        {int(point.get("idx")): point.findtext("{*}v") or point.text or "" for point in level.iter("{*}pt")}
        for level in levels
    ]
    points = texts[0]
    if next(source.iter("{*}numCache", "{*}numLit", "{*}numDim"), None) is not None:
        code = shown_format if shown_format and code == "General" else code
        numbers = {index: (float(text), code) for index, text in points.items() if text[-1:].isdecimal()}
        shown = as_shown(numbers.values(), from_1904)
        return {index: shown[number] for index, number in numbers.items()}
    for groups in texts[1:]:  # Such as years, each named at its first quarter.
        group = ""
        for index in sorted(points):
            group = groups.get(index, group)
            points[index] = f"{group} {points[index]}".strip()
    return points
