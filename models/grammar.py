"""Grammars made from schemas, so that a finished call or JSON reply is valid."""

import json
import re
from collections.abc import Sequence
from typing import Any

from llguidance import LLMatcher
from llguidance.hf import from_tokenizer

from ..core import JsonSchema, ToolSpec
from .call_format import CallFormat

# Fixed separators let the grammar force tokens, and leave no room for endless white space.
_JSON_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Grammars:
    def __init__(self, tokenizer: Any, vocab_size: int, end_tokens: Sequence[int], form: CallFormat) -> None:
        self.tokenizer = from_tokenizer(tokenizer, max(vocab_size, len(tokenizer)), list(end_tokens))
        # SentencePiece writes the first word of a text with a space before it.
        first_word = self.tokenizer.decode_bytes(tokenizer.encode("a", add_special_tokens=False))
        self._lead = '" "? ' if first_word.startswith(b" ") else ""
        self._format = form
        added = tokenizer.added_tokens_decoder.items()
        self._controls = {token.content: i for i, token in added if self.tokenizer.is_special_token(i)}

    def calls(self, tools: Sequence[ToolSpec], max_calls: int, may_decline: bool) -> LLMatcher:
        """Calls to these tools. With `may_decline`, a format that is a list may leave it empty."""
        form = self._format
        body = "call"
        if form.separator is not None and max_calls > 1:
            body += f" ({self._literal(form.separator)} call){{0,{max_calls - 1}}}"
        if may_decline and form.opening.endswith("["):
            body = f"({body})?"
        rules = [
            f"start: {self._literal(form.opening)} {body} {self._literal(form.closing)}",
            "call: " + " | ".join(f"call_{i}" for i in range(len(tools))),
        ]
        for i, spec in enumerate(tools):
            head = f'{{"name": {json.dumps(spec.name)}, "{form.arguments_key}": '
            rules.append(f'call_{i}: {json.dumps(head)} arguments_{i} "}}"')
            schema = {"type": "object", "additionalProperties": "properties" not in spec.input_schema}
            rules.append(f"arguments_{i}: {self._json(schema | spec.input_schema, {'type': 'object'})}")
        return self._matcher("\n".join(rules))

    def json(self, schema: JsonSchema) -> LLMatcher:
        return self._matcher(f"start: {self._json(schema, {})}")

    def prose(self) -> LLMatcher:
        """Any text that does not open as a call does."""
        return self._matcher(f"start: {self._lead}/[^\\s\\x{{{ord(self._format.marker[0]):x}}}](?s:.*)/")

    def _json(self, schema: JsonSchema, looser: JsonSchema) -> str:
        """A schema that no grammar can express gives way to a looser one; validation follows either way."""
        rule = f"%json {json.dumps(_closed(schema) | {'x-guidance': _JSON_OPTIONS})}"
        failed, _ = LLMatcher.validate_grammar_with_warnings(f"start: {rule}")
        return self._json(looser, {}) if failed else rule

    def _literal(self, text: str) -> str:
        """A control token in the text must be named by its id, since its spelling does not match it."""
        controls = "|".join(re.escape(control) for control in self._controls if control in text)
        pieces = re.split(f"({controls})", text) if controls else [text]
        return " ".join(
            f"<[{self._controls[p]}]>" if p in self._controls else json.dumps(p) for p in pieces if p
        )

    def _matcher(self, lark: str) -> LLMatcher:
        matcher = LLMatcher(self.tokenizer, lark, log_level=0)
        if matcher.is_error():
            raise ValueError(f"Bad grammar: {matcher.get_error()}")
        return matcher


def _closed(schema: Any) -> Any:
    """Objects take only the keys that they list. Allowed others, a small model invents them without end."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    is_combined = any(key in schema for key in ("anyOf", "oneOf", "$ref"))
    if "allOf" in schema or (is_combined and "properties" in schema):
        return schema  # its parts each list only some of its keys
    closed = ({"additionalProperties": False} if schema.get("properties") else {}) | schema
    for key in ("properties", "$defs", "definitions"):
        if isinstance(schema.get(key), dict):
            closed[key] = {name: _closed(part) for name, part in schema[key].items()}
    for key in ("items", "prefixItems", "anyOf", "oneOf", "additionalProperties"):
        if key in schema:
            closed[key] = _closed(schema[key])
    return closed
