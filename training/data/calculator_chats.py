"""Conversations that teach a new model to use the calculator, with the real tool's results."""

import re
import string
from random import Random

from ...agent.window import EARLIER_TURNS_CUT
from ...core import AssistantMessage, Message, ToolCall, ToolMessage, ToolSpec, UserMessage
from ...tools.calculator import calculate
from . import phrasings
from .chats import Chat

CONTROLS = ("<|USER|>", "<|ASSISTANT|>", "<|RESULT|>", "<|CALL|>", "<|/CALL|>")
# A model this small cannot follow instructions or read a schema, so it is shown neither. Requests are put in
# lower case, which can never spell one of the controls.
CHAT_TEMPLATE = (
    "{% for tool in tools or [] %} {{ tool.function.name }}{% endfor %}"
    "{% for m in messages %}"
    "{% if m.role == 'user' %}<|USER|> {{ m.content | lower }}"
    "{% elif m.role == 'tool' %}<|RESULT|> {{ m.content }}"
    "{% elif m.role == 'assistant' %}<|ASSISTANT|>{{ m.content }}"
    '{% for call in m.tool_calls %}<|CALL|>{"name": {{ call.function.name | tojson }}, '
    '"arguments": {{ call.function.arguments | tojson }}}<|/CALL|>{% endfor %}{{ eos_token }}'
    "{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|ASSISTANT|>{% endif %}"
)
TOKENS_IN_A_TURN = 52
ANSWER = "The result is {}."

_OTHER_TOOLS = ("search_notes", "read_note", "run_python")
_SIGNS = {"+": ["+"], "-": ["-"], "*": ["*", "*", "*", "x", "×"], "/": ["/", "/", "/", "÷"]}
_FAILURE_KINDS = ("unavailable", "failed", "limit")
_FAILURE_WORDS = "The the calculator tool service is was busy timed out not available. Try again later error."
_WHOLE_NUMBER = re.compile(r"(?<![\d.])\d+")
_LONGEST_RESULT = 20


def calculator_chats(count: int, context: int, seed: int) -> list[Chat]:
    random = Random(seed)
    return [_Writer(random).chat(max(1, round(context / TOKENS_IN_A_TURN))) for _ in range(count)]


def calculator_problems(count: int, seed: int, are_held_out: bool = False) -> list[tuple[str, str]]:
    """Requests with their results. Each held-out one has a number that no training shows."""
    writer = _Writer(Random(f"problems {seed}"))
    return [(request, result) for request, _, result in (writer.problem(are_held_out) for _ in range(count))]


class _Writer:
    """Writes one conversation."""

    def __init__(self, random: Random) -> None:
        self._random, self._pick = random, random.choice
        self._messages: list[Message] = []
        self._unscored: set[int] = set()
        self._result = ""

    def chat(self, turns: int) -> Chat:
        if turns > 1 and self._chance(0.3):
            self._join_midway()
        while sum(isinstance(message, UserMessage) for message in self._messages) < turns:
            self._small_talk() if self._chance(0.06) else self._calculation()
        others = [name for name in (*_OTHER_TOOLS, self._word()) if self._chance(0.3)]
        names = self._random.sample([calculate.spec.name, *others], len(others) + 1)
        tools = [ToolSpec(name=name, description="", input_schema={}) for name in names]
        return Chat(self._messages, tools, frozenset(self._unscored))

    def _join_midway(self) -> None:
        """As the loop shows a long conversation. The first call may use a result that is out of sight."""
        self._calculation()
        self._messages.clear()
        self._calculation()
        self._messages[0] = UserMessage(f"{EARLIER_TURNS_CUT}\n{self._messages[0].text}")
        self._unscored.add(1)

    def _small_talk(self) -> None:
        reply = self._pick(list(phrasings.SMALL_TALK))
        request = re.sub("{word}", lambda _: self._word(), self._pick(phrasings.SMALL_TALK[reply]))
        self._messages += [UserMessage(request + self._pick(["", ".", "!", "?"])), AssistantMessage(reply)]

    def problem(self, is_held_out: bool = False) -> tuple[str, str, str]:
        """A request, its expression and its result."""
        while True:
            request, expression = self._follow_up() if self._result and self._chance(0.6) else self._request()
            result = calculate.call_tool(calculate.spec.name, {"expression": expression})
            shown = expression if is_held_out else f"{expression} {result.text}"
            numbers = _WHOLE_NUMBER.findall(shown.replace(",", ""))
            is_plain = not result.failure and len(result.text) <= _LONGEST_RESULT and "e" not in result.text
            if is_plain and any(phrasings.is_held_out(int(number)) for number in numbers) == is_held_out:
                return request, expression, result.text

    def _calculation(self) -> None:
        request, expression, result = self.problem()
        self._messages.append(UserMessage(request))
        while self._chance(0.07):
            words = [
                self._pick([*_FAILURE_WORDS.split(), self._word()]) for _ in range(self._random.randint(1, 9))
            ]
            self._call(expression, f"Error ({self._pick(_FAILURE_KINDS)}): {' '.join(words)}")
        self._call(expression, result)
        self._messages.append(AssistantMessage(ANSWER.format(result)))
        self._result = result

    def _call(self, expression: str, result: str) -> None:
        call = ToolCall(name=calculate.spec.name, arguments={"expression": expression}, id="call")
        self._messages += [AssistantMessage(calls=(call,)), ToolMessage(result, call.id, call.name)]

    def _request(self) -> tuple[str, str]:
        kind = self._random.random()
        if kind < 0.25:
            request, expression = self._symbols()
        elif kind < 0.35:
            expression = self._number()
            request = self._pick(phrasings.STARTS).format(a=expression)
            if self._chance(0.8):
                step, expression = self._step(expression)
                request += f"{self._pick([' and', ', then', '.', '. now', ','])} {step}"
        else:
            request, expression = self._worded(phrasings.REQUESTS)
        return self._dressed(request), expression

    def _follow_up(self) -> tuple[str, str]:
        request, expression = self._step(self._result)
        return self._dressed(request), expression

    def _step(self, last: str) -> tuple[str, str]:
        return self._worded(phrasings.SHORT_FOLLOW_UPS if self._chance(0.2) else phrasings.REQUESTS, last)

    def _worded(self, table: dict[str, list[str]], last: str = "") -> tuple[str, str]:
        """With `last`, one of the numbers is that result, and the request only refers to it."""
        name, wording = self._pick([(name, wording) for name in table for wording in table[name]])
        numbers = {slot: self._number() for slot in "abc"}
        if name == "power":
            numbers["b"] = str(self._random.randint(2, 12))
        shown = numbers | {"things": self._pick(phrasings.THINGS)}
        if last:
            is_second = "{a}" in wording and "{b}" in wording and name != "power" and self._chance(0.3)
            slot = "b" if is_second else "a"
            numbers[slot], shown[slot] = last, self._reference()
        if name in ("power", "square") and numbers["a"].startswith("-"):
            numbers["a"] = f"({numbers['a']})"
        return wording.format(**shown), phrasings.EXPRESSIONS[name].format(**numbers)

    def _reference(self) -> str:
        if self._chance(0.35):
            return self._pick(phrasings.PRONOUNS)
        return f"{self._pick(phrasings.POINTERS)} {self._pick([*phrasings.RESULT_NOUNS, self._word()])}"

    def _symbols(self) -> tuple[str, str]:
        numbers = [self._number() for _ in range(self._pick([2, 2, 2, 3, 3, 4]))]
        if len(numbers) > 2 and self._chance(0.4):
            place = self._random.randrange(len(numbers) - 1)
            numbers[place : place + 2] = f"({numbers[place]}", f"{numbers[place + 1]})"
        request, expression, gap = numbers[0], numbers[0], self._pick(["", " "])
        for number in numbers[1:]:
            sign = self._pick(list(_SIGNS))
            request += f"{gap}{self._pick(_SIGNS[sign])}{gap}{number}"
            expression += f" {sign} {number}"
        return request, expression

    def _dressed(self, request: str) -> str:
        """Made-up words are strewn in, so that a word never seen does not throw the model."""
        words = [self._pick(phrasings.LINKS)] * self._chance(0.4 if self._result else 0.05)
        words += [self._pick(phrasings.OPENINGS)] * self._chance(0.5) + request.split()
        while self._chance(0.25):
            place = self._pick([0, self._random.randint(0, len(words))])
            words.insert(place, self._word() + self._pick(["", "", "", ",", ":", "."]))
        if self._chance(0.25):
            words[-1] += self._pick(["", ",", ".", "?"])
            words.append(self._pick([*phrasings.CLOSINGS, self._word(), f"{self._word()} {self._word()}"]))
        return " ".join(words) + self._pick(["", "", ".", ".", "?", "?", "!"])

    def _number(self) -> str:
        digits = self._pick([1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7])
        whole, kind = self._random.randrange(10 ** (digits - 1), 10**digits), self._random.random()
        if kind < 0.08:
            return f"{whole // 10}.{self._random.randrange(1000):03}"[: -self._pick([1, 2])]
        if kind < 0.18:  # Runs of one digit are the hardest to copy.
            pair = self._pick(string.digits[1:]), self._pick("000" + string.digits)
            return pair[0] + "".join(self._random.choices(pair, k=digits))
        return f"{whole:,}" if kind < 0.22 else f"-{whole}" if kind < 0.25 else str(whole)

    def _word(self) -> str:
        letters = string.ascii_lowercase + "aeeiostnr"
        return "".join(self._random.choices(letters, k=self._random.randint(2, 7)))

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability
