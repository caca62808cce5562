"""Saved web pages, and EPUB books, which are zipped web pages."""

import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from ..document import Unreadable
from .archive import check_archive
from .decoding import decode
from .extract import Extract, check_length, one_line
from .raised_text import END_LOWER, END_RAISE, LOWER, RAISE
from .table_headers import Row
from .tables import table_text
from .web_styles import keep_what_is_seen

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt"),
    *("figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section"),
    *("summary", "table", "td", "th", "tr", "ul", *_HEADINGS),
}
_EMPTY_XML_TAG = re.compile(r"<(script|style|title|textarea|iframe|svg|a)\b[^<>]*/>")
_SCRIPTS = {"sup": (RAISE, END_RAISE), "sub": (LOWER, END_LOWER)}
_MAX_SPAN = 100


def read_html(path: Path, extract: Extract) -> None:
    write_page(extract, decode(path.read_bytes()))


def read_epub(path: Path, extract: Extract) -> None:
    check_archive(path)
    with ZipFile(path) as book:
        chapters = _chapter_names(book)
        if "META-INF/encryption.xml" in book.namelist():  # Most often it covers only the fonts.
            locked = _xml(book, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            if {unquote(reference.get("URI", "")) for reference in locked} & set(chapters):
                raise Unreadable("encrypted with DRM")
        for name in chapters:
            write_page(extract, decode(book.read(name)))


def _xml(book: ZipFile, name: str) -> Any:
    return etree.fromstring(book.read(name), etree.XMLParser(resolve_entities=False))


def _chapter_names(book: ZipFile) -> list[str]:
    package_name = _xml(book, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    package, folder = _xml(book, package_name), posixpath.dirname(package_name)
    names = {
        item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href"))))
        for item in package.iterfind(".//{*}item")
        if "html" in item.get("media-type", "")
    }
    spine = (item.get("idref") for item in package.iterfind(".//{*}itemref"))
    return list(dict.fromkeys(names[item] for item in spine if item in names))


def write_page(extract: Extract, markup: str) -> None:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # To an HTML parser, XHTML's <title/> opens a title that swallows the page.
    page: Any = etree.fromstring(_EMPTY_XML_TAG.sub("", markup).encode(errors="replace") or b" ", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Unreadable("tags are nested over the limit of 2,048 deep")
    if page is None:
        return
    if page.find(".//h1") is None and not extract.sections:
        extract.heading(0, page.findtext(".//title", ""))
    keep_what_is_seen(page)
    _write_blocks(extract, page)
    extract.close()


def _write_blocks(extract: Extract, page: Any) -> None:
    """Without recursion: in old pages, tags that are never closed nest hundreds deep."""
    pending: list[str] = []
    walk: Any = etree.iterwalk(page, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS:
            extract.paragraph("\n".join(map(one_line, "".join(pending).split("\n"))))
            pending.clear()
        if event == "end":
            pending.append(_flowed(_closing(element)))
        elif _write_whole(extract, element):
            walk.skip_subtree()
        else:
            pending.append("\n" if element.tag == "br" else _flowed(_opening(element)))


def _write_whole(extract: Extract, element: Any) -> bool:
    """Writes a heading, a listing or a table of data, and says whether the element was one."""
    if element.tag in _HEADINGS and element.find(".//p") is None:
        extract.heading(_HEADINGS[element.tag], _inner_text(element))
    elif element.tag == "pre":
        extract.paragraph(_inner_text(element))
    elif element.tag == "table" and _holds_data(element):
        for caption in element.iterfind("caption"):
            extract.paragraph(one_line(_inner_text(caption)))
        extract.paragraph(_table(element))
    else:
        return False
    return True


def _flowed(text: str) -> str:
    return text.replace("\n", " ")


def _opening(element: Any) -> str:
    """The text up to the element's first child."""
    return _SCRIPTS.get(element.tag, ("", ""))[0] + (element.text or "")


def _closing(element: Any) -> str:
    """The text from the element's end to the next one."""
    return _SCRIPTS.get(element.tag, ("", ""))[1] + (element.tail or "")


def _inner_text(parent: Any) -> str:
    parts = []
    for event, element in etree.iterwalk(parent, events=("start", "end")):
        if event == "start":
            parts += ["\n" if element.tag in _BLOCKS or element.tag == "br" else "", _opening(element)]
        elif element is not parent:
            parts.append(_closing(element))
    return "".join(parts)


def _holds_data(table: Any) -> bool:
    """Old pages use tables to lay out whole articles."""
    has_structure = next(table.iterdescendants("table", "pre", *_HEADINGS), None) is not None
    return not has_structure and table.find(".//tr") is not None


def _table(table: Any) -> str:
    rows: list[Row] = []
    reaching: dict[
        int, tuple[int, int, str]
    ] = {}  # By column: the row that a cell ends above, its width, its text.
    num_chars = 0
    for number, row in enumerate(table.iter("tr")):
        reaching = {column: cell for column, cell in reaching.items() if cell[0] > number}
        own, column = list(row.iterchildren("td", "th")), 0
        for cell in own:
            while column in reaching:
                column += reaching[column][1]
            reaching[column] = (
                number + _span(cell, "rowspan"),
                _span(cell, "colspan"),
                one_line(_inner_text(cell)),
            )
        cells = {column: text for column, (_, _, text) in sorted(reaching.items()) if text}
        spans = {column: width for column, (_, width, _) in reaching.items() if width > 1}
        num_chars += sum(map(len, cells.values())) + len(reaching)
        check_length(num_chars)
        rows.append(
            Row(number, cells, spans, row.getparent().tag == "thead" or all(map(_is_header_cell, own)))
        )
    return table_text(rows)


def _is_header_cell(cell: Any) -> bool:
    return cell.tag == "th" or not cell.xpath(
        ".//text()[normalize-space()][not(ancestor::b | ancestor::strong)]"
    )


def _span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "")
    return min(int(value[:4]) or 1, _MAX_SPAN) if value.isdecimal() else 1
