import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.tools.calculator import calculate


def call(expression):
    return calculate.call_tool("calculate", {"expression": expression})


def cases(table):
    """Rows of `expression -> outcome`, several to a line."""
    rows = [row for line in table.strip().splitlines() for row in line.split(" | ")]
    return [tuple(part.strip() for part in row.split(" -> ")) for row in rows]


READINGS = cases(r"""
    2^10 -> 1024 | 1,200*3 -> 3600 | 17.5% of 2480 -> 434 | 0.1+0.2 -> 0.3 | 3 × 4 -> 12 | max(1,200) -> 200
    45/2 -> 22.5 | 1/3 -> 0.333333333333333 | 1/3*3 -> 1 | 2.50*2 -> 5 | -0.0 -> 0 | 3e-4 -> 0.0003
    1e-30 -> 1e-30 | 10^18/3 -> 333333333333333333.33 | 2^-30 -> 0.000000000931322574615478515625
    1.05^30 -> 4.32194237515066 | 0.999^100000 -> 3.53852768834344e-44 | (1+1e-9)^1e9 -> 2.7182818270999
    -2^2 -> -4 | 2^3^2 -> 512 | 2**-1 -> 0.5 | 7//2 -> 3 | -7//2 -> -4 | 2--3 -> 5 | 0^0 -> 1
    (-1)^(10^100+1) -> -1 | (-8)^(1/3) -> -2 | 27^(2/3) -> 9 | 0^0.5 -> 0 | (-2)^3 -> -8
    12 ÷ 4 -> 3 | 3 x 4 -> 12 | 3X4 -> 12 | 2 x -3 -> -6 | 1.5x10^3 -> 1500 | 5 − 8 -> -3 | 2·3 -> 6
    2³ -> 8 | 10⁻³ -> 0.001 | 2¹⁰+1 -> 1025 | √16 + 9 -> 13 | 2√9 -> 6 | ∛27 -> 3 | 1½ * 2 -> 3
    （１＋２）＊３ -> 9 | 007 + 08 -> 15 | .5 + 5. -> 5.5 | 1_000 * 2 -> 2000 | 0xff -> 255 | [1+2]*{3} -> 9
    1,234,567.5 * 2 -> 2469135 | 12,34,567 + 1 -> 1234568 | 1 000 000 / 4 -> 250000 | 1'000 + 1 -> 1001
    sqrt(1,600) -> 40 | max(1,200, 3,400) -> 3400 | max(1,000, 5) -> 1000 | log(1,024, 2) -> 10
    round(1,234.567, 2) -> 1234.57 | sum([100,200,300]) -> 600 | np.mean((100,200,300)) -> 200
    max($1,200,$900) -> 1200 | pow(2,100)/2^99 -> 2 | (1,200 + 300) / 3 -> 500 | min(sqrt(1,600),100) -> 40
    50% -> 0.5 | 200 * 15% -> 30 | 10 % 3 -> 1 | 10%3 -> 1 | 10 % -3 -> -2 | 10 mod 3 -> 1 | mod(10, 3) -> 1
    15 percent of 80 -> 12 | 15 % of 80 -> 12 | 200 + 10% -> 220 | 80 - 25% -> 60 | 50%-10% -> 0.4
    100 * (1 + 5%)^2 -> 110.25 | 20% off $80 -> 64 | 100 - 20% of 50 -> 90 | 5% x 200 -> 10 | half of 9 -> 4.5
    $1,200.50 * 2 -> 2401 | 5€ + 3€ -> 8 | -$5 + 2 -> -3 | 7B * 2 -> 14000000000 | 1.5 million / 3k -> 500
    2 + 2 = -> 4 | 2 + 2 = ? -> 4 | What is 6 times 7? -> 42 | what's 4817 * 293 -> 1411381 | `1+1` -> 2
    2(3+4) -> 14 | (1+2)(3+4) -> 21 | 2pi -> 6.28318530717959 | 2π -> 6.28318530717959 | 3 sqrt(4) -> 6
    5! -> 120 | 2^3! -> 64 | comb(52, 5) -> 2598960 | 5 choose 2 -> 10 | math.perm(5, 2) -> 20
    comb(10^9, 10^9 - 1) -> 1000000000 | gcd(12, 18) -> 6 | lcm(4, 6) -> 12 | sum(range(1, 101)) -> 5050
    10 divided by 4 -> 2.5 | 2 to the power of 8 -> 256 | 2 to the 10th power -> 1024 | 9 squared -> 81
    the square root of 144 -> 12 | two plus three -> 5 | 3 out of 4 -> 0.75 | print(2*3) -> 6
    math.sqrt(2) -> 1.4142135623731 | sqrt(2)^2 - 2 -> 0 | sqrt(10^40) -> 100000000000000000000
    ln(e) -> 1 | log(e^2) -> 2 | log(8, 2) -> 3 | log₂(8) -> 3 | log_{10}(1000) -> 3 | np.log10(0.01) -> -2
    floor(log(1000, 10)) -> 3 | exp(100) -> 2.68811714181614e+43 | ln(1 + 1e-200) -> 1e-200 | SQRT(9) -> 3
    sin(pi) -> 0 | cos(pi/3) -> 0.5 | sin(30°) -> 0.5 | tan 45 degrees -> 1 | sin(radians(30°)) -> 0.5
    degrees(arctan(1)) -> 45 | tanh(1e9) -> 1 | round(2.5) -> 3 | round(-2.675, 2) -> -2.68 | ceil(-1.5) -> -1
    round(1250, -2) -> 1300 | round(pi, 20) -> 3.14159265358979323846 | abs(-3) -> 3 | int(-2.7) -> -2
    average(1, 2, 6) -> 3 | median([4, 1, 3, 2]) -> 2.5 | np.std(np.array([2, 4, 4, 4, 5, 5, 7, 9])) -> 2
    stdev([1, 2, 3]) -> 1 | sum([1, 2]) / len([1, 2]) -> 1.5 | sum([5]) -> 5 | prod(2, 3, 4) -> 24
    $\frac{1}{4} \times 2^{3}$ -> 2 | \sqrt{16} \cdot \left(1 + 1\right) -> 8 | 10\% \times 50 -> 5
""")

REFUSALS = cases(r"""
    1/0 -> zero | 5 mod 0 -> zero | 0^-1 -> zero | 1/sin(pi) -> zero | sqrt(-1) -> real | asin(2) -> real
    ln(0) -> above zero | tan(pi/2) -> no value | 2.5! -> whole | (-1)! -> negative | 5!! -> Unexpected
    1,5 -> point | 1,5 * 2 -> point | (1,5) * 2 -> point | 1.234,56 -> point | 0,125 * 8 -> point
    1,2345 -> point | log(32,768) -> ambiguous | sum(1,000,200) -> ambiguous | sum(100,200, 300) -> ambiguous
    mean(80,90,100, 70) -> ambiguous | 6/2(1+2) -> ambiguous | 1/2pi -> ambiguous | 20% 50 -> ambiguous
    100 + 10% + 5% -> ambiguous | sin 2pi -> brackets | log3(9) -> brackets | $5 + €5 -> currencies
    2x + 3 -> Unknown name | 2x-3 -> Unknown name | 5 kg * 2 -> units | 2 + 2 = 4 -> Equations
    2 3 -> operator | 100 200 -> operator | mean([10 200]) -> operator | 1.2.3 -> operator | 1 1/2 -> operator
    (1 + 2 -> not closed | 1 + 2) -> Unexpected | 2 + -> ends too early | ? -> empty | 1; 2 -> one expression
    [1, 2] * 2 -> list | sqrt(1, 2) -> takes 1 number | max() -> takes | range(1, 5, 0) -> step
    __import__("os") -> Unknown name | (1).__class__ -> Unknown name | lambda: 1 -> Unknown name
""")


@pytest.mark.parametrize(("expression", "expected"), READINGS)
def test_reads_arithmetic_as_it_is_typed(expression, expected):
    result = call(expression)
    assert (result.text, result.data, result.failure) == (expected, {"result": expected}, None)


@pytest.mark.parametrize(("expression", "hint"), REFUSALS)
def test_refuses_with_one_short_line_that_says_why(expression, hint):
    result = call(expression)
    assert result.failure == "invalid_arguments"
    assert hint in result.text
    assert len(result.text) < 150 and "\n" not in result.text


@pytest.mark.parametrize(
    "expression",
    [
        *("9**9**9", "(9**9999)**9999", "factorial(10**9)", "comb(10^9, 10^8)", "1e999999999", "0.1^(10^9)"),
        *("exp(10^100)", "sinh(1e99)", "round(1, 10^9)", "sum(range(10^12))", "sin(1e500)", "9^9999*9^9999"),
        pytest.param("(" * 10_000 + "1" + ")" * 10_000, id="10,000 brackets"),
        pytest.param("sqrt(" * 1000 + "1" + ")" * 1000, id="1,000 calls"),
        pytest.param("+".join(["std(range(10000))"] * 500), id="500 long lists"),
        pytest.param("-" * 5000 + "1", id="5,000 signs"),
        pytest.param("1^" * 3000 + "1", id="3,000 powers"),
    ],
)
def test_refuses_work_without_bound(expression):
    assert call(expression).failure == "limit"


def test_long_whole_numbers_are_exact():
    assert calculate("2**200") == str(2**200)
    assert calculate("1000!") == str(math.factorial(1000))
    assert len(calculate("9**9999")) == 9542


def test_long_sums_are_not_nesting():
    assert calculate("+".join(["1"] * 4000)) == "4000"


def test_two_lines_are_not_joined_into_one_expression():
    assert call("1 + 2\n-3").failure == "invalid_arguments"
    assert calculate("\n1 + 2\n") == "3"


def test_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(calculate, [f"ln(exp({n})) + sin(pi)" for n in range(64)])
    assert list(results) == [str(n) for n in range(64)]


def combine(children):
    def join(left, operator, right):
        value = {"+": Fraction.__add__, "-": Fraction.__sub__, "*": Fraction.__mul__}[operator]
        return f"({left[0]}) {operator} ({right[0]})", value(left[1], right[1])

    return st.builds(join, children, st.sampled_from("+-*"), children)


@given(
    st.recursive(
        st.decimals(-9999, 9999, places=2).map(lambda d: (f"{d:,}", Fraction(d))), combine, max_leaves=4
    )
)
def test_agrees_exactly_with_fractions(case):
    assert Fraction(calculate(case[0])) == case[1]


@given(st.sampled_from(["sqrt", "log", "exp", "sin", "cos", "atan", "tanh"]), st.floats(0.001, 500))
def test_agrees_with_the_math_module(name, x):
    assert float(calculate(f"{name}({x!r})")) == pytest.approx(getattr(math, name)(x), rel=1e-11, abs=1e-12)


PIECES = [*"0129.,%()[]^*/+-!x√²°½$ ", "000", "of", "max(", "log", "e", "pi", "mod", "range(", "frac", "1e9"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_gives_a_number_or_a_clear_refusal(expression):
    result = call(expression)
    assert result.failure in (None, "invalid_arguments", "limit")
