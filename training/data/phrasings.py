"""The wordings that a tool model is taught, by the operation that each asks for.

`{a}`, `{b}` and `{c}` are numbers. In a follow-up, a name for the last result stands in place of one of them.
"""


def _each(text: str) -> list[str]:
    return [part.strip() for part in text.split("|")]


def _table(**wordings: str) -> dict[str, list[str]]:
    return {name: _each(text) for name, text in wordings.items()}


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
        | add up {a} and {b} | {a} increased by {b} | increase {a} by {b} | add together {a} and {b} | {a} + {b}
        | {a} and {b} added together | add {b} to {a} | raise {a} by {b} | put {b} on top of {a}
        | make {a} bigger by {b} | {b} more than {a} | to {a}, add {b}
        | i have {a} {things} and get {b} more, how many now""",
    subtract="""{a} minus {b} | subtract {b} from {a} | take {b} from {a} | take {b} away from {a} | {a} less {b}
        | the difference between {a} and {b} | {a} take away {b} | {b} less than {a} | reduce {a} by {b}
        | {a} decreased by {b} | {b} subtracted from {a} | decrease {a} by {b} | lower {a} by {b} | {a} - {b}
        | make {a} smaller by {b} | remove {b} from {a} | deduct {b} from {a} | from {a}, subtract {b}
        | i have {a} {things} and lose {b}, how many are left""",
    multiply="""{a} times {b} | multiply {a} by {b} | the product of {a} and {b} | {a} multiplied by {b}
        | multiply {a} and {b} | {a} lots of {b} | multiply {a} with {b} | times {a} by {b} | scale {a} by {b}
        | {a} * {b} | there are {a} boxes with {b} {things} each, how many in all""",
    divide="""{a} divided by {b} | divide {a} by {b} | {a} over {b} | the quotient of {a} and {b} | {a} / {b}
        | split {a} into {b} equal parts | share {a} {things} among {b} people | the ratio of {a} to {b}
        | share {a} among {b}""",
    add_three="add {a}, {b} and {c} | the sum of {a}, {b} and {c} | {a} plus {b} plus {c}",
    percent="{a}% of {b} | {a} percent of {b}",
    square="{a} squared | the square of {a} | square {a}",
    root="the square root of {a} | sqrt({a}) | sqrt of {a}",
    power="{a} to the power of {b} | {a}^{b} | {a} ** {b} | raise {a} to the power {b}",
    double="double {a} | twice {a} | {a} doubled | make {a} twice as large",
    triple="triple {a} | {a} tripled",
    halve="half of {a} | halve {a} | cut {a} in half",
)

# Follow-ups that leave the last result unsaid.
SHORT_FOLLOW_UPS = _table(
    add="add {b} | plus {b} | + {b} | add another {b} | add {b} more | go up by {b} | add on {b}",
    subtract="subtract {b} | minus {b} | take away {b} | take {b} off | go down by {b} | deduct {b} | take off {b}",
    multiply="multiply by {b} | times {b} | * {b}",
    divide="divide by {b} | divided by {b} | / {b}",
)

STARTS = _each(
    "start with {a} | begin with {a} | take {a} | start from {a} | start at {a} | the number is {a}"
)
PRONOUNS = _each("it | that | this | what you got")
POINTERS = _each("the | that | this | your | the last | the previous | the new | the running | your latest")
RESULT_NOUNS = _each("result | answer | total | number | figure | amount | value")
THINGS = _each("apples | books | coins | pages | marbles | euros | tokens | cards")

OPENINGS = _each(
    """what is | what is | what's | calculate | compute | work out | how much is | tell me | find | please
    | can you work out | could you calculate | i need | give me | evaluate | hey, what is | solve
    | use the calculator: | quick question: | i want to know | what do you get for | help me with"""
)
LINKS = _each(
    """now | then | next, | and | ok, now | and then | good. | after that, | finally, | great, now | can you
    | what if you | thanks. now | right. | one more:"""
)
CLOSINGS = _each(
    """please | for me | thanks | exactly | what do you get | what is the result | = | and tell me the answer
    | use the calculator | equals what | give only the number | how much is that"""
)

SMALL_TALK = {
    "Hello! Give me some arithmetic.": _each(
        "hi | hello | hey | good morning | hello there | hi, how are you"
    ),
    "You are welcome.": _each("thanks | thank you | cheers | great, thanks | thanks a lot | that helped"),
    "I can only do arithmetic.": _each(
        """what is {word} | who wrote {word} | explain {word} {word} | what can you do | how does {word} work
        | why is the {word} {word} | what is the {word} of {word} | tell me about {word}"""
    ),
}


def is_held_out(number: int) -> bool:
    """These are in no conversation, so that the `calculator` suite can ask about numbers never seen."""
    return number >= 100 and number % 7 == 3
