import json

import pytest
from scripted import call, programmer

from surefoot.evals.suites.bfcl_checker import mismatch

FLOATS, DICTS = ({"type": "array", "items": {"type": kind}} for kind in ("float", "dict"))


@pytest.mark.parametrize(
    ("schema", "accepted", "right", "wrong"),
    [
        ({"type": "string"}, ["April 1, 2024", "it's"], ["april-1 2024", 'IT"S'], ["April 2", 1]),
        ({"type": "integer"}, [1], [1], [1.0, True, "1"]),
        ({"type": "float"}, [5.0], [5, 5.0], [5.1, "5"]),
        ({"type": "boolean"}, ["", True], [True], [1, False]),
        ({"type": "float"}, ["x_max"], ["x_max"], ["X max"]),
        (FLOATS, [[1.0, 2.5]], [[1.0, 2.5]], [[1, 2.5], [2.5, 1.0]]),
        (FLOATS, [[1, 2]], [[1, 2], [1.0, 2.0]], [[1]]),
        ({"type": "tuple", "items": {"type": "string"}}, [["New York"], ""], [["newyork"], []], ["New York"]),
        ({"type": "array", "items": {"type": "array"}}, [[["A b"]]], [[["A b"]]], [[["ab"]]]),
        ({"type": "dict"}, [{"a": ["X y"], "b": [2, ""]}], [{"a": "xy"}], [{"b": 2}, {"a": "xy", "c": 1}]),
        (
            DICTS,
            [[{"a": [1]}, {"a": [2]}]],
            [[{"a": 1}, {"a": 2}]],
            [[{"a": 2}, {"a": 1}], [{"a": 1}], [1, 2]],
        ),
    ],
)
def test_a_value_is_matched_by_the_leaderboards_rules(schema, accepted, right, wrong):
    def verdict(value):
        calls = [{"name": "f", "arguments": {"x": value}}]
        return mismatch(calls, [{"f": {"x": accepted}}], {"f": {"properties": {"x": schema}}})

    assert [verdict(value) for value in right + wrong] == [None] * len(right) + ["wrong value"] * len(wrong)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ([{"x": 2, "y": 3}, {"x": 1}], None),
        ([{"x": 1}], "wrong number of calls"),
        ([{"x": 1}, {"x": 2}], "missing argument"),
        ([{"x": 1, "z": 0}, {"x": 2, "y": 3}], "unexpected argument"),
        ([{"x": 1}, {"x": 1, "y": 3}], "wrong value"),
        ([], "no call"),
    ],
)
def test_parallel_calls_match_in_any_order_and_each_once(written, cause):
    parameters = {"properties": {name: {"type": "integer"} for name in "xyz"}, "required": ["x"]}
    expected = [{"f": {"x": [1], "y": ["", 0]}}, {"f": {"x": [2], "y": [3]}}]
    assert (
        mismatch([{"name": "f", "arguments": each} for each in written], expected, {"f": parameters}) == cause
    )


@pytest.fixture
def data(tmp_path):
    parameters = {"type": "dict", "properties": {"n": {"type": "float"}}, "required": ["n"]}
    function = {"name": "math.square", "description": "Square a number.", "parameters": parameters}
    (tmp_path / "bfcl" / "possible_answer").mkdir(parents=True)
    for category, texts in {
        "parallel": ["Square 2 and 3", "Square 4 and 5"],
        "irrelevance": ["Hi"] * 3,
    }.items():
        questions = [
            {
                "id": f"{category}_{n}",
                "question": [[{"role": "user", "content": text}]],
                "function": [function],
            }
            for n, text in enumerate(texts)
        ]
        (tmp_path / f"bfcl/BFCL_v4_{category}.json").write_text("\n".join(map(json.dumps, questions)))
    truth = [{"math.square": {"n": [n]}} for n in (3.0, 2.0)]
    answers = [{"id": f"parallel_{n}", "ground_truth": truth} for n in (1, 0)]
    (tmp_path / "bfcl/possible_answer/BFCL_v4_parallel.json").write_text("\n".join(map(json.dumps, answers)))
    return tmp_path / "bfcl"


@pytest.mark.parametrize("plans", [False, True])
def test_the_first_calls_are_scored_by_category(evals, use_model, data, plans):
    def numbers(request):
        return [int(word) for word in request.messages[-1].text.split() if word.isdigit()]

    def code(request):
        return "".join(f"print(math_square({n})['area'])\n" for n in numbers(request)) or "print('Hello.')"

    use_model(
        programmer(code)
        if plans
        else lambda request: [call("math.square", n=n) for n in numbers(request)] or "Hi"
    )
    metrics = evals("run", "bfcl", "--data", data, "--limit", "2", "--parallel", "2", "--json").json[
        "metrics"
    ]
    found = [(metrics[name]["value"], metrics[name]["n"]) for name in ("parallel", "irrelevance", "overall")]
    assert found == [(0.5, 2), (1, 2), (0.75, 4)]


def test_faulty_data_is_named(evals, data):
    assert "has: parallel, irrelevance" in evals("run", "bfcl", "--data", data, "--kinds", "multiple").err
    assert "holds no file" in evals("run", "bfcl", "--data", data.parent).err
    key = data / "possible_answer" / "BFCL_v4_parallel.json"
    key.write_text(key.read_text().replace("parallel_1", "other"))
    assert "BFCL_v4_parallel.json, line 2" in evals("run", "bfcl", "--data", data).err
