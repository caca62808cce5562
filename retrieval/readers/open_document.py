"""OpenDocument text. anydoc reads its structure, after what it would pass over has been written into the text."""

from pathlib import Path
from typing import Any

from lxml import etree

from ..document import Unreadable
from .blocks import parse, write_apart, write_document
from .comments import comment_text
from .drawings import series_text
from .extract import Extract
from .package import Package, open_package
from .pictures import write_embedded_pictures
from .raised_text import lowered, raised
from .symbol_fonts import as_drawn

_STYLE, _TEXT, _OFFICE, _FORM = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("style", "text", "office", "form")
)
_LINK = "{http://www.w3.org/1999/xlink}href"
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_MANIFEST = "META-INF/manifest.xml"

_Look = dict[str, str]


def read_open_document(path: Path, extract: Extract) -> None:
    with open_package(path) as package:
        if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
            raise Unreadable("encrypted with a password")
        content = package.xml("content.xml")
        shared = package.xml("styles.xml") if "styles.xml" in package else etree.Element("none")
        _show_text(content.find(f"{_OFFICE}body"), _style_looks(shared, content))
        _place_comments(content)
        _place_boxes(content)
        _place_charts(package, content)
        package.put("content.xml", content)
        write_document(extract, parse(package.edited().getvalue(), "odt"))
        for kind in ("header", "footer"):
            margins = shared.iter(f"{_STYLE}{kind}", f"{_STYLE}{kind}-first")
            write_apart(extract, kind.capitalize(), list(map(_text, margins)))
        names = dict.fromkeys(image.get(_LINK, "") for image in content.iter("{*}image"))
        write_embedded_pictures(extract, (package.read(name) for name in names if name in package))


def _style_looks(*roots: Any) -> dict[str, _Look]:
    styles = {style.get(f"{_STYLE}name"): style for root in roots for style in root.iter(f"{_STYLE}style")}
    looks = {}
    for name in styles:
        look, ancestor, seen = {}, name, set()
        while ancestor in styles and ancestor not in seen:
            seen.add(ancestor)
            for properties in styles[ancestor].iterchildren(f"{_STYLE}text-properties"):
                look = {key.rpartition("}")[2]: value for key, value in properties.items()} | look
            ancestor = styles[ancestor].get(f"{_STYLE}parent-style-name")
        looks[name] = look
    return looks


def _show_text(element: Any, styles: dict[str, _Look], look: _Look | None = None) -> None:
    inherited = {} if element.tag in _PARAGRAPHS else look or {}
    look = inherited | styles.get(element.get(f"{_TEXT}style-name"), {})
    element.text = _as_shown(element.text, look)
    for child in element:
        if child.tag.startswith(_TEXT) or child.find(f".//{_TEXT}p") is not None:
            _show_text(child, styles, look)
        child.tail = _as_shown(child.tail, look)


def _as_shown(text: str | None, look: _Look) -> str | None:
    if not (text and look):
        return text
    if look.get("display") == "none" or look.get("text-line-through-style", "none") != "none":
        return ""
    text = as_drawn(text, look.get("font-name", "").rstrip("0123456789") or look.get("font-family", ""))
    position = look.get("text-position", "0%").split()[0]
    if position.strip("0.%"):
        return lowered(text) if position.startswith(("sub", "-")) else raised(text)
    return text


def _place_comments(content: Any) -> None:
    """Each goes below the paragraph that it is about."""
    for comment in reversed(list(content.iter(f"{_OFFICE}annotation"))):
        _add_below(comment, comment_text(_text(comment), comment.findtext("{*}creator")))
    etree.strip_elements(content, f"{_OFFICE}annotation", with_tail=False)


def _place_boxes(content: Any) -> None:
    """A text box goes below its paragraph, and a form's answers into theirs."""
    for box in reversed(list(content.iter("{*}text-box", "{*}custom-shape", "{*}rect", "{*}ellipse"))):
        if (anchor := next(box.iterancestors(*_PARAGRAPHS), None)) is not None:
            for block in reversed(box):
                anchor.addnext(block)
    fields = {field.get(f"{_FORM}id"): field for field in content.iter(f"{_FORM}*")}
    for control in content.iter("{*}control", "{*}fieldmark"):
        names = {name.rpartition("}")[2]: value for name, value in control.items()}
        field = fields.get(names["control"]) if "control" in names else None
        if field is not None and field.tag in (f"{_FORM}checkbox", f"{_FORM}radio"):
            is_ticked = (
                field.get(f"{_FORM}current-state") == "checked"
                or field.get(f"{_FORM}current-selected") == "true"
            )
            answer = "☒" if is_ticked else "☐"
        elif "FORMCHECKBOX" in names.get("type", ""):
            answer = "☒" if any("true" in setting.values() for setting in control) else "☐"
        else:
            answer = "" if field is None else field.get(f"{_FORM}current-value", "")
        control.tail = answer + (control.tail or "")


def _place_charts(package: Package, content: Any) -> None:
    for embedded in list(content.iter("{*}object")):
        name = f"{embedded.get(_LINK, '').removeprefix('./').rstrip('/')}/content.xml"
        for chart in package.xml(name).iterfind(".//{*}chart/{*}chart") if name in package else []:
            rows = [[cell.findtext(f"{_TEXT}p", "") for cell in row] for row in chart.iter("{*}table-row")]
            lines = list(map(_text, chart.iter("{*}title")))
            labels = {index: row[0] for index, row in enumerate(rows[1:])}
            for series, *cells in list(zip(*rows, strict=False))[1:]:
                values = {index: cell for index, cell in enumerate(cells) if cell not in ("", "NaN")}
                lines += series_text(series, labels, values).splitlines()
            for line in reversed(lines):
                _add_below(embedded, line)


def _add_below(element: Any, text: str) -> None:
    paragraph = etree.Element(f"{_TEXT}p")
    paragraph.text = text
    next(element.iterancestors(*_PARAGRAPHS), element.getparent()).addnext(paragraph)


def _text(element: Any) -> str:
    for space in element.iter(f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        space.text = " "
    return "\n".join("".join(paragraph.itertext()) for paragraph in element.iter(*_PARAGRAPHS))
