"""Word documents."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docx import Document
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from ..document import Section
from .archive import check_archive
from .extract import Extract, superscript
from .tables import table_text

_PARAGRAPH, _RUN, _TABLE = qn("w:p"), qn("w:r"), qn("w:tbl")
_SUPERSCRIPT = f"{qn('w:rPr')}/{qn('w:vertAlign')}[@{qn('w:val')}='superscript']"
_TEXT = {qn("w:t"), qn("m:t")}
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# An equation's parts would run together: 1/2 as 12.
_MARKS |= {qn("m:den"): "/", qn("m:sup"): "^", qn("m:sub"): "_", qn("m:rad"): "√"}
_GROUPS = {qn("m:num"), qn("m:den"), qn("m:sup"), qn("m:sub"), qn("m:rad"), qn("m:d")}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_NOT_SHOWN = {qn("w:del"), qn("w:moveFrom"), qn("w:pPr"), _FALLBACK}
_HEADING_STYLE = re.compile(r"heading (\d)|title", re.IGNORECASE)
_NOTE_PARTS = ("footnotes", "endnotes", "comments", "header", "footer")
_MAX_COLUMNS = 63  # Word's own limit.


def read_word(path: Path) -> list[Section]:
    check_archive(path)
    document = Document(str(path))
    levels = {
        style.style_id: int(match[1] or 0)
        for style in document.styles
        if (match := _HEADING_STYLE.fullmatch(style.name or ""))
    }
    extract = Extract()
    for block in _blocks(document.element):
        if block.tag == _TABLE:
            extract.paragraph(_table(block))
        elif block.style in levels:
            extract.heading(levels[block.style], _text(block))
        else:
            extract.paragraph(_text(block))
    extract.close()
    _write_notes(extract, document.part.rels.values())
    return extract.sections


def _blocks(parent: Any) -> Iterator[Any]:
    """Paragraphs and tables, also from the content controls that python-docx's own lists pass over."""
    for child in parent:
        if child.tag in (_PARAGRAPH, _TABLE):
            yield child
        elif child.tag not in _NOT_SHOWN:
            yield from _blocks(child)


def _text(element: Any) -> str:
    """As Word shows it with tracked changes accepted, with links, text boxes and equations."""
    if element.tag in _NOT_SHOWN:
        return ""
    if element.tag in _TEXT:
        return element.text or ""
    inner = "".join(map(_text, element))
    if element.tag == _RUN and element.find(_SUPERSCRIPT) is not None:
        return superscript(inner)
    if element.tag in _GROUPS:
        if not inner:
            return ""
        inner = f"({inner})" if len(inner) > 1 else inner
    return ("\n" if element.tag == _PARAGRAPH else _MARKS.get(element.tag, "")) + inner


def _table(table: Any) -> str:
    rows: list[list[str]] = []
    for row in table.xpath("./w:tr | ./w:sdt/w:sdtContent/w:tr"):
        cells = [""] * min(row.grid_before, _MAX_COLUMNS)
        for cell in row.xpath("./w:tc | ./w:sdt/w:sdtContent/w:tc"):
            is_merged_up = cell.vMerge == "continue" and rows and len(cells) < len(rows[-1])
            cells.append(rows[-1][len(cells)] if is_merged_up else _text(cell))
            cells += [""] * min(cell.grid_span - 1, _MAX_COLUMNS)
        rows.append(cells)
    return table_text(rows, has_header=bool(table.xpath("./w:tr[1]/w:trPr/w:tblHeader")))


def _write_notes(extract: Extract, relations: Any) -> None:
    for kind in _NOTE_PARTS:
        parts = [relation.target_part for relation in relations if relation.reltype.endswith(f"/{kind}")]
        extract.trail.enter(0, kind.capitalize())
        for text in dict.fromkeys(_text(parse_xml(part.blob)) for part in parts):
            extract.paragraph(text)
        extract.close()
