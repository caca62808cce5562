"""Numbers as Excel shows them: "12.5 mg", "R$ 3.20", "92%". anydoc does that for whole workbooks only."""

import re
from collections.abc import Iterable
from html import escape

import anydoc

from .package import RELATION, relations, zipped

Number = tuple[float, str]
"""A value and its format code."""

_NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_FIRST_CUSTOM_FORMAT = 164
_TOKEN = re.compile(r"""".*?"|\[.*?\]|[\\_*].|[Ee][-+]|General|((?:[^\W\d_]|[^ -~])+(?:/[^\W\d_]+)?)""")
_BATCH = 20_000


def as_shown(numbers: Iterable[Number], counts_from_1904: bool = False) -> dict[Number, str]:
    distinct = set(numbers)
    shown = {number: f"{number[0]:.15g}" for number in distinct if number[1].lower() in ("general", "")}
    formatted = list(distinct - shown.keys())
    for start in range(0, len(formatted), _BATCH):
        batch = formatted[start : start + _BATCH]
        [table] = [block.table for block in _workbook(batch, counts_from_1904).blocks if block.table]
        for number, slots in zip(batch, table.grid, strict=True):
            blocks = [block for slot in slots[1:] if slot.cell for block in slot.cell.blocks]
            text = " ".join(
                "".join(part.text or "" for block in blocks for part in block.content or []).split()
            )
            is_rounded_away = number[0] and "0" in text and not re.search("[1-9]", text)
            shown[number] = f"{text} ({number[0]:.6g} unrounded)" if is_rounded_away else text
    return shown


def _quoted(code: str) -> str:
    """Programs other than Excel leave a unit bare, as in `0.0 °C`, and anydoc would drop it."""
    if not re.match("[0#]", code):
        return code
    return _TOKEN.sub(lambda token: f'"{token[1]}"' if token[1] else token[0], code)


def _workbook(numbers: list[Number], counts_from_1904: bool) -> anydoc.Document:
    styles = {code: index for index, code in enumerate({code for _, code in numbers}, 1)}
    formats = "".join(
        f'<numFmt numFmtId="{_FIRST_CUSTOM_FORMAT + index}" formatCode="{escape(_quoted(code))}"/>'
        for code, index in styles.items()
    )
    cell_styles = "".join(f'<xf numFmtId="{_FIRST_CUSTOM_FORMAT + index}"/>' for index in styles.values())
    # The first cell keeps a row whose format shows nothing.
    rows = "".join(
        f'<row><c><v>0</v></c><c s="{styles[code]}"><v>{value!r}</v></c></row>' for value, code in numbers
    )
    parts = {
        "_rels/.rels": relations("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relations("worksheet", "sheet.xml"),
        "xl/workbook.xml": f'<workbook {_NAMESPACE} xmlns:r="{RELATION[1:-1]}">'
        f'<workbookPr date1904="{int(counts_from_1904)}"/>'
        '<sheets><sheet name="a" sheetId="1" r:id="link"/></sheets></workbook>',
        "xl/styles.xml": f"<styleSheet {_NAMESPACE}><numFmts>{formats}</numFmts>"
        f'<cellXfs><xf numFmtId="0"/>{cell_styles}</cellXfs></styleSheet>',
        "xl/sheet.xml": f"<worksheet {_NAMESPACE}><sheetData>{rows}</sheetData></worksheet>",
    }
    return anydoc.to_document(zipped(parts).getvalue(), "xlsx")
