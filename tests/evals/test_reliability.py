"""The reliability suite: its chains, its estimators on known rates, and runs with the real tools."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from scripted import call, programmer

from surefoot.core import ToolMessage
from surefoot.evals.log import read_log
from surefoot.evals.metrics import measure
from surefoot.evals.suite import SampleRecord
from surefoot.evals.suites.reliability import RELIABILITY
from surefoot.evals.suites.reliability.chains import KINDS, make_chain
from surefoot.evals.suites.reliability.estimators import pass_k, step_rate
from surefoot.evals.suites.reliability.operations import NOTES, OPERATIONS
from surefoot.evals.suites.reliability.verdicts import Attempt
from surefoot.evals.suites.reliability.worlds import HELD_OUT, TUNING, World
from surefoot.tools.calculator import calculate

OPTIONS = {"seed": 0, "lengths": None, "policies": None, "kinds": ["mixed"], "trials": 0, "faults": None}


def samples(limit, **options):
    return RELIABILITY.load(None, limit=limit, **OPTIONS | options)


def attempt(answer, calls=()):
    return Attempt(answer=answer, answered=True, calls=calls, faulted=False, first_try=True, tokens=10)


def simulated(chains, rate_of):
    """Records of an agent whose steps succeed at `rate_of(sample)`."""
    rng, records = random.Random(1), []
    for sample in chains:
        steps, rate = [], rate_of(sample)
        for step in sample.input["steps"]:
            steps.append(attempt(str(step["after"]) if (right := rng.random() < rate) else "No idea."))
            if not right:
                break
        output = {"steps": [step.model_dump() for step in steps], "probes": [], "seconds": 1}
        records.append(
            SampleRecord(sample=sample, output=output, scores=RELIABILITY.score(sample, output), seconds=1)
        )
    return records


@pytest.mark.parametrize("kind", KINDS)
def test_each_step_needs_the_last_value_and_has_a_call_that_gives_its_own(kind, capsys):
    chain = make_chain(kind, 20, random.Random(3))
    assert chain == make_chain(kind, 20, random.Random(3)) != make_chain(kind, 20, random.Random(4))
    assert [step.before for step in chain[1:]] == [step.after for step in chain[:-1]]
    assert all(str(step.before) not in re.findall(r"\d+", step.request) for step in chain[1:])
    for step in chain:
        argument = OPERATIONS[step.operation].argument.format(n=step.before, k=step.constant)
        if step.kind == "notes":
            found = re.search(rf"## {argument}\n.* (\d+) \w+\.", "".join(NOTES.values()), re.IGNORECASE)[1]
        elif step.kind == "code":
            exec(argument, {})
            found = capsys.readouterr().out
        else:
            found = calculate(argument)
        assert int(found) == step.after


def test_the_estimators_recover_known_rates():
    rates = {"plain": 0.8, "checked": 0.95}
    metrics = measure(RELIABILITY, simulated(samples(300), lambda sample: rates[sample.group]))
    known = {"checked_error_ratio": 0.25, "checked_gain_at_10": 0.95**10 - 0.8**10, "checked_horizon": 13.5}
    for policy, p in rates.items():
        known |= {
            f"{policy}_step_success": p,
            f"{policy}_predicted_at_10": p**10,
            f"{policy}_success_at_5": p**5,
        }
    for name, value in known.items():
        # An interval's whole width is four standard errors.
        assert abs(metrics[name].value - value) < metrics[name].high - metrics[name].low < 0.6 * value, name


def test_the_interval_of_the_step_rate_covers_it_about_19_times_in_20():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(40):
        rate = step_rate([(min(wrong - 1, 10), min(wrong, 10)) for wrong in rng.geometric(0.1, 30).tolist()])
        covered += rate.low <= 0.9 <= rate.high
        assert rate.high - rate.low < 0.15
    assert covered >= 36


def test_errors_that_gather_in_some_chains_beat_the_prediction():
    records = simulated(samples(200, policies=["plain"]), lambda sample: (1, 0.3)[sample.target["chain"] % 2])
    metrics = measure(RELIABILITY, records)
    assert metrics["plain_success_at_10"].value > metrics["plain_predicted_at_10"].value + 0.1


def test_a_run_without_errors_claims_no_certainty():
    assert step_rate([(10, 10)] * 5).low < 0.95
    assert [pass_k(2, 3, k) for k in (1, 2, 3)] == pytest.approx([2 / 3, 1 / 3, 0])


def test_a_crashed_chain_counts_as_failed():
    [sample] = samples(1, policies=["plain"], trials=2)
    assert set(RELIABILITY.score(sample, None).values()) == {0}


def test_a_wrong_step_is_given_its_first_cause():
    [step] = make_chain("arithmetic", 1, random.Random(0))

    def cause(name, argument, result):
        return attempt("Done.", [{"name": name, "arguments": {"x": argument}, "result": result}]).cause(step)

    assert attempt(f"{step.after}, from {step.before}").is_right(step)
    assert not attempt(f"{step.after} or {step.after + 1000}").is_right(step)
    assert attempt("Done.").cause(step) == "no_call"
    assert cause("search_notes", step.before, "") == "wrong_tool"
    assert cause("calculate", 5000, "5000") == "lost_value"
    assert cause("calculate", step.before, None) == "tool_failed"
    assert cause("calculate", step.before, "5000") == "wrong_call"
    assert cause("calculate", step.before, str(step.after)) == "misread"


def test_a_run_uses_the_real_tools_and_only_checks_recover_from_a_misreading(evals, use_model, tmp_path):
    chains = samples(2, lengths=[1, 3], kinds=["arithmetic"], trials=2)
    probed = [probe["step"] for chain in chains for probe in chain.input["probes"]]
    steps = [*probed, *(step for chain in chains for step in chain.input["steps"])]

    def reply(request):
        last = request.messages[-1]
        if isinstance(last, ToolMessage) and not last.text.startswith("Error"):
            return "It is 7777."
        if last.text.startswith("No tool gave"):
            return request.messages[-3].text
        asked = next(m.text for m in reversed(request.messages) if m.role == "user")
        step = next(step for step in steps if step["request"] == asked)
        expression = OPERATIONS[step["operation"]].argument.format(n=step["before"], k=step["constant"])
        return call("calculate", expression=expression)

    use_model(reply)
    flags = ["--limit", 2, "--lengths", "1,3", "--kinds", "arithmetic", "--trials", 2, "--json"]
    result = json.loads(evals("run", "reliability", *flags).out)
    values = {name: metric["value"] for name, metric in result["metrics"].items()}
    assert (result["n"], result["main"]) == (4, "checked_success_at_3")
    assert (values["plain_success_at_1"], values["checked_success_at_3"], values["checked_pass^2"]) == (
        0,
        1,
        1,
    )
    assert (values["checked_step_first_try"], values["checked_fault_recovery"]) == (0, 1)
    evals("report", result["log"], "--output", tmp_path / "report.html")
    assert "had the result and did not give it" in (tmp_path / "report.html").read_text(encoding="utf-8")


def solution(sample):
    """A program that follows the links in the order in which the message names them."""
    question, links = sample.input["question"], World(sample.input["world"], sample.input["seed"]).links
    names = re.findall(
        "|".join(rf"\b{link.name}\b" for link in links),
        re.sub(r"the \w+'s|that \w+'s|\w+ [A-Z]{2}-", "", question),
    )
    start, rounds = re.search(r"[A-Z]{2}-\d+", question)[0], sample.input["length"] // len(names)
    calls = ", ".join(f"get_{name.replace(' ', '_')}" for name in names)
    return f"at = {start!r}\nfor step in [{calls}] * {rounds}:\n    at = step(at)\n    at = getattr(at, 'id', at)\nat"


def test_a_self_planned_chain_takes_as_many_calls_as_its_length(evals, use_model, tmp_path):
    chains = samples(1, kinds=None, trials=None, policies=["checked"])
    assert {each.input["world"] for each in chains} <= HELD_OUT.keys() - TUNING.keys()

    def write(request):
        return solution(next(each for each in chains if request.messages[-1].text.endswith(each.text)))

    use_model(programmer(write))
    result = evals("run", "reliability", "--limit", 1, "--policies", "low,checked", "--json").json
    assert (result["main"], result["metrics"]["checked_success"]["value"]) == ("checked_success_at_100", 1)
    records = read_log(Path(result["log"])).records
    assert all(len(each.output["answer"]["tool_calls"]) == each.sample.input["length"] for each in records)
    evals("report", result["log"], "--output", tmp_path / "report.html")
    assert "How well agreement predicts" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert RELIABILITY.score(chains[0], records[-1].output) == {"checked_success_at_100": False}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--policies", "lucky"], "no policy 'lucky'"),
        (["--kinds", "verse"], "no kind of chain 'verse'"),
    ],
)
def test_unknown_options_are_refused(evals, flags, cause):
    assert cause in evals("run", "reliability", *flags).err
