"""Writing out the headings, lists and tables that anydoc finds in a word processor's file.

pandoc was tried too. It drops the words of a list's labels, keeps hidden text, and loses RTF's equations.
"""

from collections.abc import Iterator, Sequence

import anydoc

from ..document import Unreadable
from .equations import inline_latex
from .extract import Extract, closed_up, one_line
from .list_labels import list_label
from .symbol_fonts import PRIVATE_CODE, UNKNOWN
from .table_headers import Row
from .tables import table_text

_LIST_STYLES = {
    "decimal": "1",
    "lower_alpha": "a",
    "upper_alpha": "A",
    "lower_roman": "i",
    "upper_roman": "I",
}


def parse(data: bytes, file_format: "anydoc.Format") -> anydoc.Document:
    try:
        return anydoc.to_document(data, file_format)
    except anydoc.EncryptedError as error:
        raise Unreadable("encrypted with a password") from error
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"too large: {error}") from error


def write_document(extract: Extract, document: anydoc.Document, title: str = "") -> None:
    """The heading that reads as `title` stands above all the others."""
    renderer = _Renderer({note.id: number for number, note in enumerate(document.notes, 1)})
    for block in document.blocks:
        if block.kind == "heading":
            text = one_line(renderer.inline(block.content or []))
            extract.heading(0 if text == title else block.level or 1, text)
        else:
            for text in renderer.paragraphs([block]):
                extract.paragraph(text)
    extract.close()
    for kind in ("footnote", "endnote"):
        notes = [(number, note) for number, note in enumerate(document.notes, 1) if note.kind == kind]
        texts = [f"[{number}] {renderer.joined(note.blocks)}" for number, note in notes]
        write_apart(extract, f"{kind.capitalize()}s", texts)


def write_apart(extract: Extract, heading: str, texts: Sequence[str]) -> None:
    """Text that belongs under none of the document's own headings."""
    extract.trail.enter(0, heading)
    for text in dict.fromkeys(texts):
        extract.paragraph(text)
    extract.close()


class _Renderer:
    def __init__(self, note_numbers: dict[str, int]) -> None:
        self._note_numbers = note_numbers

    def paragraphs(self, blocks: Sequence[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            if block.table:
                yield from self._table(block.table)
            elif block.list:
                yield from self._list(block.list)
            elif block.blocks:
                yield from self.paragraphs(block.blocks)
            elif block.kind == "math":
                yield inline_latex(block.text or "")
            elif (text := block.text or self.inline(block.content or [])).strip():
                yield text

    def joined(self, blocks: Sequence[anydoc.Block]) -> str:
        return one_line(" ".join(self.paragraphs(blocks)))

    def inline(self, parts: Sequence[anydoc.Inline]) -> str:
        text = "".join(self._part(part) for part in parts if not (part.style and part.style.strike))
        return PRIVATE_CODE.sub(UNKNOWN, closed_up(text))

    def _part(self, part: anydoc.Inline) -> str:
        match part.kind:
            case "math":
                return inline_latex(part.text or "")
            case "link":
                return self.inline(part.content or [])
            case "note_ref":
                return f"[{self._note_numbers.get(part.note_id or '', '')}]"
            case "checkbox":
                return "☒" if part.checked else "☐"
            case "line_break":
                return "\n"
        return part.text or ""

    def _list(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            label = ""
            if items.marker != "bullet" and item.blocks and not item.blocks[0].list:
                label = item.marker_label or list_label(number, _LIST_STYLES[items.marker])
            for text in self.paragraphs(item.blocks):
                yield f"{label} {text}".lstrip()
                label = ""

    def _table(self, table: anydoc.Table) -> Iterator[str]:
        grid = table.grid
        cells = {(r, c): slot.cell for r, row in enumerate(grid) for c, slot in enumerate(row) if slot.cell}
        if table.kind == "layout" or len(cells) == 1:
            for cell in cells.values():
                yield from self.paragraphs(cell.blocks)
            return
        texts: list[dict[int, str]] = [{} for _ in grid]
        spans: list[dict[int, int]] = [{} for _ in grid]
        is_bold = [True] * len(grid)
        for (first, column), cell in sorted(cells.items(), key=lambda item: item[0][::-1]):
            if text := self.joined(cell.blocks):
                is_bold[first] = is_bold[first] and _is_bold(cell)
                for row in range(first, min(first + cell.row_span, len(grid))):
                    texts[row][column] = text
                    if cell.col_span > 1:
                        spans[row][column] = cell.col_span
        yield table_text(Row(row, texts[row], spans[row], is_bold[row]) for row in range(len(grid)))


def _is_bold(cell: anydoc.Cell) -> bool:
    return all(part.style.bold for block in cell.blocks for part in block.content or [] if part.style)
