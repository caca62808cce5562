"""Equations as LaTeX. anydoc converts whole files only, so a lone equation is wrapped in the smallest one."""

import re
from typing import Any

import anydoc
from lxml import etree

from .package import relations, zipped

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"
_UPRIGHT_SIGN = re.compile(r"\\mathrm\{([^A-Za-z{}\\]+|\\[A-Za-z]+)\}(?=([A-Za-z]?))")


def inline_latex(source: str) -> str:
    """Between dollar signs, and without the \\mathrm that Word's upright operators bring."""
    source = _UPRIGHT_SIGN.sub(lambda sign: sign[1] + " " * (sign[1][0] == "\\" and bool(sign[2])), source)
    return f"${' '.join(source.split())}$" if source.strip() else ""


def office_equation(equation: Any) -> str:
    body = f'<w:document xmlns:w="{_WORD}"><w:body><w:p>{_markup(equation)}</w:p></w:body></w:document>'
    parts = {"_rels/.rels": relations("officeDocument", "word/document.xml"), "word/document.xml": body}
    return _latex_in(anydoc.to_document(zipped(parts).getvalue(), "docx"))


def mathml_equation(equation: Any) -> str:
    """Takes a `math` element of an HTML page, which has no namespace."""
    equation.attrib.clear()
    formula = _markup(equation).replace("<math", '<math xmlns="http://www.w3.org/1998/Math/MathML"', 1)
    names = " ".join(f'xmlns:{name}="{_OPEN_DOCUMENT}:{name}:1.0"' for name in ("office", "text"))
    body = (
        f'<office:document-content {names} xmlns:draw="{_OPEN_DOCUMENT}:drawing:1.0"><office:body><office:text>'
        f"<text:p><draw:frame><draw:object>{formula}</draw:object></draw:frame></text:p>"
        "</office:text></office:body></office:document-content>"
    )
    return _latex_in(anydoc.to_document(zipped({"content.xml": body}).getvalue(), "odt"))


def _markup(element: Any) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def _latex_in(document: anydoc.Document) -> str:
    parts = (part for block in document.blocks for part in block.content or [block])
    return " ".join(inline_latex(part.text or "") for part in parts if part.kind == "math")
