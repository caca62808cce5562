"""Saved web pages, and EPUB books, which are zipped web pages."""

import posixpath
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from ..document import Section, Unreadable
from .archive import check_archive
from .decoding import decode
from .extract import Extract, check_length, one_line, superscript
from .tables import table_text

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt"),
    *("figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section"),
    *("summary", "table", "td", "th", "tr", "ul", *_HEADINGS),
}
_NOT_CONTENT = etree.XPath(
    "//script | //style | //template | //noscript | //svg | //nav | //select | //title"
    " | //*[@hidden or @aria-hidden='true' or contains(translate(@style, ' ', ''), 'display:none')]"
    "[not(self::html | self::body | descendant-or-self::main)]"
    " | //*[@role='navigation'] | //a[contains(@class, 'headerlink')] | //annotation | //annotation-xml"
)
_AROUND_MAIN = etree.XPath(
    "(//header | //footer | //aside)[not(ancestor::main | ancestor::article | .//main | .//h1)]"
)
_EMPTY_XML_TAG = re.compile(r"<(script|style|title|textarea|iframe|svg|a)\b[^<>]*/>")
_MAX_SPAN = 100


def read_html(path: Path) -> list[Section]:
    extract = Extract()
    _write_page(extract, path.read_bytes())
    return extract.sections


def read_epub(path: Path) -> list[Section]:
    check_archive(path)
    extract = Extract()
    with ZipFile(path) as book:
        chapters = _chapter_names(book)
        if "META-INF/encryption.xml" in book.namelist():  # Most often it covers only the fonts.
            locked = _xml(book, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            if {unquote(reference.get("URI", "")) for reference in locked} & set(chapters):
                raise Unreadable("encrypted with DRM")
        for name in chapters:
            _write_page(extract, book.read(name))
    return extract.sections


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


def _write_page(extract: Extract, data: bytes) -> None:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # To an HTML parser, XHTML's <title/> opens a title that swallows the page.
    page: Any = etree.fromstring(_EMPTY_XML_TAG.sub("", decode(data)).encode() or b" ", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Unreadable("tags are nested over the limit of 2,048 deep")
    if page is None:
        return
    if page.find(".//h1") is None and not extract.sections:
        extract.heading(0, page.findtext(".//title", ""))
    _drop_furniture(page)
    _write_blocks(extract, page)
    extract.close()


def _drop_furniture(page: Any) -> None:
    for formula in list(page.iter("math")):
        source = formula.findtext(".//annotation") or formula.get("alttext")
        if source:
            formula.clear(keep_tail=True)
            formula.text = source
    furniture: Any = _NOT_CONTENT(page)
    if page.find(".//main") is not None:
        furniture += _AROUND_MAIN(page)
    for element in furniture:
        element.clear(keep_tail=True)


def _write_blocks(extract: Extract, page: Any) -> None:
    """Without recursion: in old pages, tags that are never closed nest hundreds deep."""
    pending: list[str] = []
    walk: Any = etree.iterwalk(page, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS:
            extract.paragraph("\n".join(map(one_line, "".join(pending).split("\n"))))
            pending.clear()
        if event == "end":
            pending.append(_flowed(element.tail))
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


def _flowed(text: str | None) -> str:
    return (text or "").replace("\n", " ")


def _opening(element: Any) -> str:
    """The text up to the element's first child."""
    text = element.text or ""
    return superscript(text) if element.tag == "sup" else text


def _inner_text(parent: Any) -> str:
    parts = []
    for event, element in etree.iterwalk(parent, events=("start", "end")):
        if event == "start":
            parts += ["\n" if element.tag in _BLOCKS or element.tag == "br" else "", _opening(element)]
        elif element is not parent:
            parts.append(element.tail or "")
    return "".join(parts)


def _holds_data(table: Any) -> bool:
    """Old pages use tables to lay out whole articles."""
    has_structure = next(table.iterdescendants("table", "pre", *_HEADINGS), None) is not None
    return not has_structure and table.find(".//tr") is not None


def _table(table: Any) -> str:
    rows: list[list[str]] = []
    spanning: dict[int, int] = {}  # For each column, the row above which its last cell reaches.
    num_chars = 0
    for number, row in enumerate(table.iter("tr")):
        cells: list[str] = []
        for cell in [*row.iterchildren("td", "th"), None]:
            while spanning.get(len(cells), 0) > number:
                cells.append(rows[-1][len(cells)] if len(cells) < len(rows[-1]) else "")
            if cell is not None:
                spanning[len(cells)] = number + _span(cell, "rowspan")
                cells += [_inner_text(cell)] + [""] * (_span(cell, "colspan") - 1)
        num_chars += sum(map(len, cells)) + len(cells)
        check_length(num_chars)
        rows.append(cells)
    return table_text(rows, has_header=table.find(".//tr").find("td") is None)


def _span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "")
    return min(int(value[:4]), _MAX_SPAN) if value.isdecimal() else 1
