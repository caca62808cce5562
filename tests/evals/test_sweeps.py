"""Accuracy against the number of examples, and of samples."""

from itertools import count
from pathlib import Path

import pytest
from evals.test_commands import jsonl, values

from surefoot.app.experiments.suites import CALCULATOR
from surefoot.evals.sweeps import Sweep


@pytest.fixture
def doubles(tmp_path):
    return jsonl(tmp_path / "doubles.jsonl", [{"input": f"n{n}", "target": 2 * n} for n in range(1, 7)])


def asked(request):
    return int(request.messages[-1].text.removesuffix("\nA:").rpartition("n")[2])


def test_examples_come_from_the_other_samples_and_the_gain_is_paired(evals, use_model, doubles):
    model = use_model(
        lambda request: str(asked(request) * (2 if request.messages[-1].text.count("Q:") > 2 else 1))
    )
    result = evals("run", doubles, "--shots", "0,1,3", "--limit", 4, "--json").json
    assert values(result) == {"shots_0": 0, "shots_1": 0, "shots_3": 1, "gain": 1} and result["n"] == 12
    assert all(each.messages[-1].text.count(f"n{asked(each)}") == 1 for each in model.requests)
    assert Path(result["picture"]).read_bytes().startswith(b"\x89PNG")
    assert values(evals("score", "--scorers", "exact", "--json").json) == values(result)
    assert "In-context learning" in Path(evals("report", "--json").json["report"]).read_text()
    assert "only 5 others" in evals("run", doubles, "--shots", "6").err


def test_a_vote_mends_scattered_errors_and_not_a_shared_one(evals, use_model, doubles):
    wrong = count(100)

    def reply(request):
        if asked(request) == 6:
            return "13" if next(wrong) < 107 else "12"
        return f"It is {2 * asked(request) if request.sampling.temperature else next(wrong)}."

    model = use_model(reply)
    result = values(evals("run", doubles, "--samples", "1,3", "--json").json)
    assert result == pytest.approx({"vote_of_1": 0, "vote_of_3": 5 / 6, "pass_at_3": 1, "gain": 5 / 6})
    assert len({request.sampling.seed for request in model.requests}) == 3


def test_a_built_in_suite_is_swept_too():
    samples = Sweep([0, 2], [1]).over(CALCULATOR).load(None, seed=0, shots=None, samples=None)
    plain, shown = samples[399], samples[-1]
    assert (
        shown.input["question"][0].count("\nA: ") == 2
        and shown.input["question"][1] == plain.input["question"][1]
    )
