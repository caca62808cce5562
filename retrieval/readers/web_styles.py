"""Taking out of a web page what a person does not see, and marking what its styles raise or strike out."""

import re
from collections import defaultdict
from typing import Any

from lxml import etree

from .equations import inline_latex, mathml_equation
from .list_labels import list_label
from .symbol_fonts import as_drawn, is_symbol_font

_NOT_CONTENT = etree.XPath(
    "//script | //style | //template | //noscript | //svg | //nav | //select | //title | //del | //s | //strike"
    " | //*[@hidden[. != 'until-found'] or @aria-hidden='true']"
    "[not(self::html | self::body | descendant-or-self::main)]"
    " | //*[@role='navigation'] | //a[contains(@class, 'headerlink')] | //annotation | //annotation-xml"
)
_AROUND_MAIN = etree.XPath(
    "(//header | //footer | //aside)[not(ancestor::main | ancestor::article | .//main | .//h1)]"
)
_EFFECT = re.compile(
    r"(?<![\w-])(?:(?P<hidden>display\s*:\s*none|visibility\s*:\s*hidden)"
    r"|(?P<struck>text-decoration[\w-]*\s*:[^;]*line-through)"
    r"|vertical-align\s*:\s*(?:(?P<sup>super)|(?P<sub>sub))"
    r"|font-family\s*:\s*(?P<font>['\"]?(?:symbol|wingdings)[^;]*))",
    re.IGNORECASE,
)
_CLASS_SELECTOR = re.compile(r"\s*(?:span|p|div)?\.([\w-]+)\s*")
_UNTYPED = ("hidden", "password", "submit", "button", "reset", "image", "file", "search")


def keep_what_is_seen(page: Any) -> None:
    _write_formulas(page)
    _write_answers(page)
    unseen: Any = _NOT_CONTENT(page)
    if page.find(".//main") is not None:
        unseen += _AROUND_MAIN(page)
    for element in unseen + _apply_styles(page):
        is_cell = element.tag in ("td", "th")
        spans = {name: element.get(name) for name in ("colspan", "rowspan") if is_cell and element.get(name)}
        element.clear(keep_tail=True)
        element.attrib.update(spans)
    _write_numbers(page)


def _write_formulas(page: Any) -> None:
    for formula in list(page.iter("math")):
        source = formula.findtext(".//annotation[@encoding='application/x-tex']") or formula.get("alttext")
        text = inline_latex(source) if source else mathml_equation(formula)
        formula.clear(keep_tail=True)
        formula.text = text
        if "mathml" in formula.getparent().get("class", ""):  # Hidden, beside a picture of the same formula.
            formula.getparent().attrib.clear()
    for picture in page.iterfind(".//img[@alt][@class]"):
        if re.search(r"\b(math|latex|tex|equation)\b(?!-)", picture.get("class")):
            picture.tail = inline_latex(picture.get("alt").strip("$")) + (picture.tail or "")
    for script in page.iterfind(".//script[@type]"):
        if script.get("type").startswith("math/tex"):
            script.tail = inline_latex(script.text or "") + (script.tail or "")


def _write_answers(page: Any) -> None:
    for field in page.iter("input", "select"):
        kind = field.get("type", "text").lower()
        if field.tag == "select":
            answer = ", ".join(option.text or "" for option in field.iterfind(".//option[@selected]"))
        elif kind in ("checkbox", "radio"):
            answer = "☐" if field.get("checked") is None else "☒"
        else:
            answer = "" if kind in _UNTYPED else field.get("value", "")
        field.tail = f" {answer} {field.tail or ''}"


def _apply_styles(page: Any) -> list[Any]:
    """Returns the elements that are hidden or struck out."""
    rules, unseen = _class_rules(page), []
    for element in page.xpath(
        "//body//*[@style or @face" + " or @class]" if rules else "//body//*[@style or @face]"
    ):
        classes = element.get("class", "").split()
        style = ";".join([*(rules.get(name, "") for name in classes), element.get("style", "")])
        font = element.get("face", "")
        for effect in _EFFECT.finditer(style):
            font = effect["font"] or font
            if effect.lastgroup in ("sup", "sub"):
                element.tag = effect.lastgroup if element.tag in ("span", "font") else element.tag
            elif effect["struck"] or (
                effect["hidden"] and element.tag != "main" and element.find(".//main") is None
            ):
                unseen.append(element)
        if is_symbol_font(font):
            for inner in element.iter():
                inner.text = as_drawn(inner.text or "", font)
    return unseen


def _class_rules(page: Any) -> dict[str, str]:
    """The page's rules for single classes, which is how word processors export their formatting."""
    rules: dict[str, str] = defaultdict(str)
    for sheet in page.iter("style"):
        depth, selectors = 0, ""
        for text, brace in re.findall(r"([^{}]*)([{}]|$)", sheet.text or ""):
            if brace == "{":
                depth, selectors = depth + 1, text
                continue
            if depth == 1 and "print" not in sheet.get("media", ""):
                for match in filter(None, map(_CLASS_SELECTOR.fullmatch, selectors.split(","))):
                    # A page hides its tabs and slides by class too, and shows them on a click.
                    if _EFFECT.search(text) and not re.search("tab|slide|panel|collaps|content", match[1]):
                        rules[match[1]] += text + ";"
            depth, selectors = max(0, depth - 1), ""
    return rules


def _write_numbers(page: Any) -> None:
    for items in page.iter("ol"):
        own = items.findall("li")
        step = 1 if items.get("reversed") is None else -1
        number = _integer(items.get("start"), 1 if step > 0 else len(own))
        for item in own:
            number = _integer(item.get("value"), number)
            if any(text.strip() for text in item.itertext()):
                holder = (
                    item[0] if len(item) and item[0].tag == "p" and not (item.text or "").strip() else item
                )
                holder.text = f"{list_label(number, items.get('type', '1'))} {holder.text or ''}"
            number += step


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else default
