"""RTF files. anydoc reads their structure, after what it would pass over has been written into the text."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from .blocks import parse, write_document
from .extract import Extract
from .pictures import write_embedded_pictures
from .raised_text import END_LOWER, END_RAISE, LOWER, RAISE
from .symbol_fonts import as_drawn, is_symbol_font

_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'([0-9a-fA-F]{2})|\\.|[{}]|[\r\n]+|[^\\{}\r\n]+", re.DOTALL)
_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{[^{}]*\}|\s)*([^\\{};]+)[;{]")
_SYMBOL_FIELD = re.compile(
    r'\{\\field\s*\{\\\*\\fldinst[^{}]*?\{?[^{}]*?SYMBOL (\d+) \\\\f "([^"]+)"[^{}]*\}+\s*\{\\fldrslt[^{}]*\}\}'
)
_NOT_TEXT = {
    "fonttbl",
    "colortbl",
    "stylesheet",
    "info",
    "pict",
    "fldinst",
    "listtext",
    "pntext",
    "objdata",
    "mmath",
}
_MARGINS = re.compile(r"(header|footer)[lrf]?")
_SCRIPTS = {
    "super": (RAISE, END_RAISE),
    "up": (RAISE, END_RAISE),
    "sub": (LOWER, END_LOWER),
    "dn": (LOWER, END_LOWER),
}
_PLAIN = ("", "")


@dataclass(frozen=True)
class _State:
    """What holds until the end of a group."""

    font: str = ""
    marks: tuple[str, str] = _PLAIN
    is_hidden: bool = False
    is_text: bool = True
    num_stand_ins: int = 1
    """How many characters follow each Unicode one, for readers that lack it."""


def read_rich_text(path: Path, extract: Extract) -> None:
    source = path.read_bytes().decode("latin-1")  # Byte for byte: the file names its own code pages.
    source = _SYMBOL_FIELD.sub(lambda field: _escaped(as_drawn(chr(int(field[1])), field[2])), source)
    document = parse(_with_asides_last(_as_shown(source)).encode("latin-1"), "rtf")
    write_document(extract, document)
    write_embedded_pictures(extract, (asset.data for asset in document.assets))
    for number in range(source.count("\\objclass Equation")):
        extract.leave_out("made in the old Equation Editor, which is not read", "equation", number + 1)


def _as_shown(source: str) -> str:
    fonts = {number: name for number, name in _FONT.findall(source[:100_000]) if is_symbol_font(name)}
    states, parts, position = [_State()], [], 0
    while token := _TOKEN.match(source, position):
        position, state, text = token.end(), states[-1], token[0]
        if text == "{":
            states.append(state)
        elif text == "}":
            states[1:] = states[1:-1]
        elif token[1] == "bin":
            position += max(0, int(token[2] or 0))
            text = source[token.start() : position]
        elif token[1] and token[1] != "u":
            states[-1] = _changed(state, token[1], token[2], fonts)
        elif (
            state.is_text
            and (state.font or state.is_hidden or state.marks != _PLAIN)
            and text[0] not in "\r\n"
        ):
            if token[1]:
                position = _after_stand_ins(source, position, state.num_stand_ins)
            text = _run(token, source[token.start() : position], state)
        parts.append(text)
    return "".join(parts)


def _changed(state: _State, word: str, number: str | None, fonts: dict[str, str]) -> _State:
    match word:
        case "f":
            return replace(state, font=fonts.get(number or "", ""))
        case "v" | "deleted":
            return replace(state, is_hidden=number != "0")
        case "uc":
            return replace(state, num_stand_ins=int(number or 1))
        case "super" | "sub" | "up" | "dn" | "nosupersub":
            return replace(state, marks=_PLAIN if number == "0" else _SCRIPTS.get(word, _PLAIN))
        case "plain":
            return replace(state, font="", marks=_PLAIN, is_hidden=False)
    return replace(state, is_text=False) if word in _NOT_TEXT else state


def _after_stand_ins(source: str, position: int, count: int) -> int:
    stand_ins = re.compile(rf"(?:\\'..|[^\\{{}}]){{0,{max(0, count)}}}").match(source, position)
    return stand_ins.end() if stand_ins else position


def _run(token: re.Match[str], source: str, state: _State) -> str:
    if source[0] == "\\" and not (token[1] or token[3]):
        return source
    if state.is_hidden:
        return "{}"
    if state.font:
        code = int(token[3], 16) if token[3] else int(token[2] or 0) % 0x10000
        source = _escaped(as_drawn(chr(code) if code else source, state.font))
    return _escaped(state.marks[0]) + source + _escaped(state.marks[1])


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("h")
    return "{\\uc1" + "".join(f"\\u{unit}?" for unit in units) + "}" if text else ""


def _with_asides_last(source: str) -> str:
    """Comments, headers and footers become ordinary paragraphs at the end."""
    asides = []
    for start in re.finditer(rf"\{{(?:\\\*)?\\(annotation|{_MARGINS.pattern})\b", source):
        depth = 1
        for brace in re.compile(r"\\.|[{}]", re.DOTALL).finditer(source, start.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                label = "" if start[2] else "Comment: "
                asides.append(f"\\par\\pard\\plain {{{label}{source[start.end() : brace.end()]}")
                break
    end = source.rfind("}")
    return source[:end] + "".join(dict.fromkeys(asides)) + source[end:]
