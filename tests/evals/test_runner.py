import dataclasses
from contextlib import contextmanager

import pytest
from pydantic import BaseModel

from surefoot.core import CallContext, Cancelled, SurefootError
from surefoot.evals.log import read_records
from surefoot.evals.runner import run_suite
from surefoot.evals.statistics import estimate
from surefoot.evals.suite import Sample, Setup, Suite, read_jsonl


class Row(BaseModel):
    n: int


class Doubling:
    """A suite over ten numbers. `faults` says what the solver does before some of them."""

    def __init__(self, folder):
        self.data, self.logs, self.solved, self.faults = folder / "data.jsonl", folder / "logs", [], {}
        self.data.write_text("".join(f'{{"n": {n}}}\n' for n in range(10)))
        self.setup = Setup(self.data, [], folder, None, None, CallContext())
        self.suite = Suite("doubling", "", self.load, self.solver, self.score)

    def load(self, data):
        rows = read_jsonl(data, Row)
        return [Sample(id=str(row.n), input={"n": row.n}, target={"twice": 2 * row.n}) for row in rows]

    @contextmanager
    def solver(self, setup):
        def solve(given):
            if fault := self.faults.pop(given["n"], None):
                raise fault
            self.solved.append(given["n"])
            return {"twice": 2 * given["n"], "said": "<script>\u2028=1\ud800"}

        yield solve

    def score(self, sample, output):
        return {"right": output is not None and output["twice"] == sample.target["twice"]}

    def run(self, settings=None, **options):
        return run_suite(self.suite, self.setup, settings or {}, self.logs, **options)

    def interrupt_at(self, n, interrupt=KeyboardInterrupt):
        self.faults[n] = interrupt
        with pytest.raises(interrupt):
            self.run()
        [log] = self.logs.glob("*.unfinished.jsonl")
        return log


@pytest.fixture
def doubling(tmp_path):
    return Doubling(tmp_path)


def test_a_share_gets_a_wilson_interval():
    share = estimate([1] * 56 + [0] * 24)
    assert (share.value, round(share.low, 2), round(share.high, 2), share.n) == (0.7, 0.59, 0.79, 80)
    none, every = estimate([0] * 10), estimate([1] * 10)
    assert (none.low, round(none.high, 3), round(every.low, 3), every.high) == (0, 0.278, 0.722, 1)


def test_any_other_mean_gets_a_repeatable_bootstrap():
    mean = estimate(range(100))
    assert mean == estimate(range(100))
    assert (mean.low, mean.high) == pytest.approx((49.5 - 5.66, 49.5 + 5.66), abs=0.5)  # 1.96 standard errors


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, Cancelled])
def test_an_interrupted_run_goes_on_where_it_stopped(doubling, interrupt):
    doubling.interrupt_at(4, interrupt)
    result = doubling.run()
    assert (result.n, result.resumed, doubling.solved) == (10, 4, list(range(10)))
    assert doubling.run().resumed == 0


def test_a_line_cut_short_is_run_again(doubling):
    log = doubling.interrupt_at(4)
    log.write_bytes(log.read_bytes()[:-9])
    result = doubling.run()
    records = read_records(result.log)
    assert result.resumed == 3 and [record.sample.id for record in records] == list("0123456789")
    assert records[0].output["said"] == "<script>\u2028=1?" and result.log.stat().st_mode & 0o077 == 0


def test_other_settings_other_data_or_fresh_start_over(doubling):
    doubling.interrupt_at(4)
    assert doubling.run({"seed": 1}).resumed == doubling.run(limit=6).resumed == 0
    assert doubling.run(fresh=True).resumed == 0
    doubling.interrupt_at(4)
    doubling.data.write_text(doubling.data.read_text().replace("0", "10"))
    assert doubling.run().resumed == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [('"seconds"', "?", "line 2 is damaged"), ('"format": 1', '"format": 2', "newer")],
)
def test_a_log_that_cannot_be_read_is_named_and_kept(doubling, old, new, words):
    log = doubling.interrupt_at(4)
    log.write_bytes(spoilt := log.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(SurefootError, match=words):
        doubling.run()
    assert log.read_bytes() == spoilt


def test_a_crashed_sample_stays_in_the_denominator(doubling):
    doubling.faults[3] = ValueError("bad \ud800 luck")
    result = doubling.run()
    assert (result.crashed, result.metrics["right"].value, result.metrics["right"].n) == (1, 0.9, 10)
    assert read_records(result.log)[3].error == "ValueError: bad ? luck"


def test_the_same_eval_cannot_run_twice_at_once(doubling):
    context = CallContext(lambda progress: doubling.run())
    with pytest.raises(SurefootError, match="already running"):
        run_suite(doubling.suite, dataclasses.replace(doubling.setup, context=context), {}, doubling.logs)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"n": 1}\n\n{"n": \n', r"data\.jsonl, line 3: .*Invalid JSON"),
        (b'{"n": 1}\n{"m": 2}', "line 2: n: Field required"),
        (bytes(range(32)) * 9, "not text"),
        (b"\n", "holds no samples"),
    ],
)
def test_malformed_data_is_refused_before_any_work(doubling, content, words):
    doubling.data.write_bytes(content)
    with pytest.raises(SurefootError, match=words):
        doubling.run()
    assert doubling.solved == []


def test_data_saved_on_windows_is_read(doubling):
    doubling.data.write_bytes(b'\xef\xbb\xbf{"n": 1}\r\n{"n": 2}\r\n')
    assert doubling.run().n == 2
