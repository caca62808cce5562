"""Word documents. anydoc reads their structure, after what it would pass over has been written into the text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from .blocks import parse, write_apart, write_document
from .comments import comment_text
from .drawings import graphic_texts
from .equations import office_equation
from .extract import Extract, one_line
from .package import Package, is_on, open_package
from .pictures import write_embedded_pictures
from .raised_text import lowered, raised
from .symbol_fonts import as_drawn

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_Look = dict[str, str]
"""The values of those run properties that change what a reader sees."""

_NOT_SHOWN = {f"{W}vanish", f"{W}strike", f"{W}dstrike"}
_PROPERTIES = {*_NOT_SHOWN, f"{W}vertAlign", f"{W}position", f"{W}rFonts"}
_SCRIPT_SHIFT = 4  # Half points. Smaller shifts only adjust a line.
_MAX_SHIFTED_CHARS = 8


def read_word(path: Path, extract: Extract) -> None:
    with open_package(path) as package:
        main, styles = package.main, _style_looks(package)
        parts = {}
        for name in (main, *package.linked(main, "footnotes", "endnotes", "comments", "header", "footer")):
            parts[name] = package.xml(name)
            _show_runs(parts[name], styles)
        body = parts[main].find(f"{W}body")
        _show_objects(extract, package, body)
        for name in package.linked(main, "comments"):
            _place_comments(body, parts[name])
        for name, root in parts.items():
            package.put(name, root)
        write_document(extract, parse(package.edited().getvalue(), "docx"), _title(body))
        for kind in ("header", "footer"):
            write_apart(
                extract, kind.capitalize(), [_text(parts[name]) for name in package.linked(main, kind)]
            )
        write_embedded_pictures(extract, map(package.read, package.linked(main, "image")))


def _title(body: Any) -> str:
    styles = body.iterfind(f"{W}p/{W}pPr/{W}pStyle[@{W}val='Title']")
    return next((one_line(_text(style.getparent().getparent())) for style in styles), "")


def _look(properties: Any) -> _Look:
    look = {}
    for setting in () if properties is None else properties:
        if setting.tag in _PROPERTIES:
            value = setting.get(f"{W}ascii") if setting.tag == f"{W}rFonts" else setting.get(f"{W}val", "1")
            if value:
                look[setting.tag] = value
    return look


def _style_looks(package: Package) -> dict[str, _Look]:
    styles = {
        style.get(f"{W}styleId"): style
        for name in package.linked(package.main, "styles")
        for style in package.xml(name).iterchildren(f"{W}style")
    }
    looks = {}
    for name in styles:
        look, ancestor, seen = {}, name, set()
        while ancestor in styles and ancestor not in seen:
            seen.add(ancestor)
            look = _look(styles[ancestor].find(f"{W}rPr")) | look
            ancestor = _value(styles[ancestor], f"{W}basedOn")
        looks[name] = look
    return looks


def _value(element: Any, path: str) -> str:
    setting = element.find(path)
    return "" if setting is None else setting.get(f"{W}val", "1")


def _show_runs(root: Any, styles: dict[str, _Look]) -> None:
    etree.strip_elements(root, f"{W}del", f"{W}moveFrom", with_tail=False)
    for control in [flag.getparent().getparent() for flag in root.iter(f"{W}showingPlcHdr")]:
        etree.strip_elements(control, f"{W}t", with_tail=False)  # "Click here to enter text."
    for paragraph in list(root.iter(f"{W}p")):
        inherited = styles.get(_value(paragraph, f"{W}pPr/{W}pStyle"), {})
        for run in _own_runs(paragraph):
            look = inherited
            if (properties := run.find(f"{W}rPr")) is not None:
                look = inherited | styles.get(_value(properties, f"{W}rStyle"), {}) | _look(properties)
            _show_run(run, look)
    for flag in root.iter(f"{W}tblHeader"):  # anydoc does not tell these from the headers that it guesses.
        for run in flag.getparent().getparent().iter(f"{W}r") if is_on(flag.get(f"{W}val", "1")) else ():
            etree.strip_elements(run, f"{W}rPr")
            run.insert(0, etree.Element(f"{W}rPr"))
            etree.SubElement(run[0], f"{W}b")
    for field in list(root.iter(f"{W}ffData")):
        if answer := _form_answer(field):
            field.getparent().getparent().addprevious(_paragraph(answer)[0])


def _own_runs(parent: Any) -> Iterator[Any]:
    """Not those of the text boxes within."""
    for child in list(parent):
        if child.tag == f"{W}r":
            yield child
        elif child.tag != f"{W}pPr":
            yield from _own_runs(child)


def _show_run(run: Any, look: _Look) -> None:
    if look and is_on(look.get(f"{W}vanish")):
        etree.strip_elements(run, f"{W}t", f"{W}sym", f"{W}drawing", with_tail=False)
    is_struck = any(is_on(look[tag]) for tag in _NOT_SHOWN & look.keys())
    for text in run.iterchildren(f"{W}t", f"{W}sym", f"{W}noBreakHyphen"):
        if text.tag == f"{W}noBreakHyphen":
            text.tag, text.text = f"{W}t", "-"
        if text.tag == f"{W}sym":
            code = chr(int(text.get(f"{W}char", "FFFD"), 16))
            text.tag, text.text = f"{W}t", as_drawn(code, text.get(f"{W}font", ""))
        elif look:
            text.text = as_drawn(text.text or "", look.get(f"{W}rFonts", ""))
        if look and text.text:
            text.text = "" if is_struck else _aligned(text.text, look)


def _aligned(text: str, look: _Look) -> str:
    position = look.get(f"{W}position", "0")
    shift = int(position) if position.lstrip("-").isdecimal() and len(text) <= _MAX_SHIFTED_CHARS else 0
    if look.get(f"{W}vertAlign") == "superscript" or shift >= _SCRIPT_SHIFT:
        return raised(text)
    return lowered(text) if look.get(f"{W}vertAlign") == "subscript" or shift <= -_SCRIPT_SHIFT else text


def _form_answer(field: Any) -> str:
    if (box := field.find(f"{W}checkBox")) is not None:
        return "☒" if is_on(_value(box, f"{W}checked") or _value(box, f"{W}default")) else "☐"
    entries = [entry.get(f"{W}val") for entry in field.iterfind(f"{W}ddList/{W}listEntry")]
    return "".join(entries[int(_value(field, f"{W}ddList/{W}result") or 0) :][:1])


def _show_objects(extract: Extract, package: Package, body: Any) -> None:
    links = package.links(package.main)
    for drawing in list(body.iter(f"{W}drawing")):
        if texts := [line for text in graphic_texts(package, links, drawing) for line in text.splitlines()]:
            anchor = next(drawing.iterancestors(f"{W}p"))
            for text in reversed(texts):
                anchor.addnext(_paragraph(text))
            drawing.getparent().remove(drawing)
    equations = [item for item in body.iter("{*}OLEObject") if "Equation" in item.get("ProgID", "")]
    for number, item in enumerate(equations, 1):
        extract.leave_out("made in the old Equation Editor, so it stands as [equation]", "equation", number)
        next(item.iterancestors(f"{W}r")).addprevious(_paragraph("[equation]")[0])
    for number, _ in enumerate(body.iter(f"{W}altChunk"), 1):
        extract.leave_out("not yet merged; open the file in Word and save it", "inserted document", number)


def _place_comments(body: Any, comments: Any) -> None:
    """Each goes below the paragraph that it is about."""
    anchors = {mark.get(f"{W}id"): mark for mark in body.iter(f"{W}commentReference")}
    for comment in reversed(comments):
        paragraph = _paragraph(comment_text(_text(comment), comment.get(f"{W}author")))
        anchor = anchors.get(comment.get(f"{W}id"))
        if anchor is None:
            body.append(paragraph)
        else:
            next(anchor.iterancestors(f"{W}p")).addnext(paragraph)


def _paragraph(text: str) -> Any:
    paragraph = etree.Element(f"{W}p")
    etree.SubElement(etree.SubElement(paragraph, f"{W}r"), f"{W}t").text = text
    return paragraph


def _text(element: Any) -> str:
    """Of the parts that anydoc does not read."""
    if element.tag == f"{W}t":
        return element.text or ""
    if element.tag.endswith("}oMath"):
        return office_equation(element)
    if element.tag.endswith(("}Fallback", "}pPr")):
        return ""
    mark = {f"{W}p": "\n", f"{W}br": "\n", f"{W}tab": "\t"}.get(element.tag, "")
    return mark + "".join(map(_text, element))
