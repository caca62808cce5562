"""The wordings that a tool model is taught, by the expression that each asks for.

`{a}`, `{b}` and `{c}` are numbers. In a follow-up, `{a}` is the last result and `{it}` is a name for it.
"""


def _table(**wordings: str) -> dict[str, list[str]]:
    return {name: [each.strip() for each in text.split("|")] for name, text in wordings.items()}


EXPRESSIONS = {
    "add": "{a} + {b}",
    "subtract": "{a} - {b}",
    "multiply": "{a} * {b}",
    "divide": "{a} / {b}",
    "add_three": "{a} + {b} + {c}",
    "percent": "{a}% of {b}",
    "square": "{a} ^ 2",
    "root": "sqrt({a})",
    "power": "{a} ^ {b}",
    "double": "{a} * 2",
    "triple": "{a} * 3",
    "halve": "{a} / 2",
}

REQUESTS = _table(
    add="""{a} plus {b} | add {a} and {b} | the sum of {a} and {b} | the total of {a} and {b} | sum {a} and {b}
        | add up {a} and {b} | {a} increased by {b} | increase {a} by {b} | add together {a} and {b}
        | i have {a} {things} and get {b} more, how many now | {a} and {b} added together""",
    subtract="""{a} minus {b} | subtract {b} from {a} | take {b} from {a} | take {b} away from {a} | {a} less {b}
        | the difference between {a} and {b} | {a} take away {b} | {b} less than {a} | reduce {a} by {b}
        | {a} decreased by {b} | i have {a} {things} and lose {b}, how many are left | {b} subtracted from {a}""",
    multiply="""{a} times {b} | multiply {a} by {b} | the product of {a} and {b} | {a} multiplied by {b}
        | multiply {a} and {b} | {a} lots of {b} | multiply {a} with {b}
        | there are {a} boxes with {b} {things} each, how many in all""",
    divide="""{a} divided by {b} | divide {a} by {b} | {a} over {b} | the quotient of {a} and {b}
        | split {a} into {b} equal parts | share {a} {things} among {b} people | the ratio of {a} to {b}""",
    add_three="add {a}, {b} and {c} | the sum of {a}, {b} and {c} | {a} plus {b} plus {c}",
    percent="{a}% of {b} | {a} percent of {b}",
    square="{a} squared | the square of {a} | square {a}",
    root="the square root of {a} | sqrt({a}) | sqrt of {a}",
    power="{a} to the power of {b} | {a}^{b} | {a} ** {b} | raise {a} to the power {b}",
    double="double {a} | twice {a}",
    triple="triple {a}",
    halve="half of {a} | halve {a}",
)

FOLLOW_UPS = _table(
    add="""add {b} | add {b} to {it} | plus {b} | + {b} | increase {it} by {b} | {it} plus {b} | add another {b}
        | raise {it} by {b} | add {b} more | put {b} on top of {it} | go up by {b} | make {it} {b} bigger
        | {b} more than {it} | the sum of {it} and {b} | {it} + {b} | add on {b} | to {it}, add {b}""",
    subtract="""subtract {b} | subtract {b} from {it} | minus {b} | take {b} away from {it} | take away {b}
        | decrease {it} by {b} | reduce {it} by {b} | {it} minus {b} | take {b} off | take {b} from {it}
        | lower {it} by {b} | go down by {b} | make {it} {b} smaller | {b} less than {it} | remove {b} from {it}
        | {it} - {b} | deduct {b} | take off {b} | from {it}, subtract {b}""",
    multiply="""multiply by {b} | multiply {it} by {b} | times {b} | {it} times {b} | {it} multiplied by {b}
        | times {it} by {b} | scale {it} by {b} | make {it} {b} times as large | the product of {it} and {b}
        | {it} * {b} | {b} times {it}""",
    divide="""divide by {b} | divide {it} by {b} | {it} divided by {b} | {it} over {b} | {it} / {b}
        | split {it} into {b} equal parts | share {it} among {b}""",
    double="double {it} | twice {it} | {it} doubled | make {it} twice as large",
    triple="triple {it} | {it} tripled | treble {it}",
    halve="halve {it} | half of {it} | cut {it} in half | take half of {it}",
)

STARTS = (
    "start with {a}",
    "begin with {a}",
    "take {a}",
    "start from {a}",
    "start at {a}",
    "the number is {a}",
)
LAST_RESULT = ("it", "that", "it", "that", "this", "the result", "the answer", "the total", "that number")
LAST_RESULT += ("the previous result", "the last answer", "your answer", "what you got", "the running total")
THINGS = ("apples", "books", "coins", "pages", "marbles", "euros", "tokens", "cards")

OPENINGS = (
    "what is",
    "what's",
    "calculate",
    "compute",
    "work out",
    "how much is",
    "tell me",
    "find",
    "please",
)
OPENINGS += (
    "can you work out",
    "could you calculate",
    "i need",
    "give me",
    "evaluate",
    "hey, what is",
    "solve",
)
OPENINGS += (
    "use the calculator:",
    "quick question:",
    "i want to know",
    "what do you get for",
    "help me with",
)
NEXT_OPENINGS = (
    "now",
    "then",
    "next,",
    "and",
    "ok, now",
    "and then",
    "good.",
    "please",
    "what is",
    "now what's",
)
NEXT_OPENINGS += ("after that,", "finally,", "great, now", "can you", "what if you", "thanks. now", "next")
CLOSINGS = (
    " please",
    ", please",
    " for me",
    ", thanks",
    " exactly",
    ". what do you get",
    ". what is the result",
)
CLOSINGS += (
    " =",
    " and tell me the answer",
    ". use the calculator",
    " equals what",
    ". give only the number",
)

SMALL_TALK = {
    "Hello! Give me some arithmetic.": (
        "hi",
        "hello",
        "hey",
        "good morning",
        "hello there",
        "hi, how are you",
    ),
    "You are welcome.": ("thanks", "thank you", "cheers", "great, thanks", "thanks a lot", "that helped"),
    "I can only do arithmetic.": (
        "what is {word}",
        "who wrote {word}",
        "explain {word} {word}",
        "what can you do",
        "how does {word} work",
        "why is the {word} {word}",
        "what is the {word} of {word}",
        "tell me about {word}",
    ),
}
