import dataclasses
import threading
from contextlib import contextmanager

import pytest
from pydantic import BaseModel

from surefoot.core import CallContext, Cancelled, SurefootError
from surefoot.evals.exhibits import Line, Plot, Table
from surefoot.evals.log import read_log, read_records
from surefoot.evals.reports.page import as_html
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


def test_samples_on_threads_overlap_and_are_logged_in_order(doubling):
    barrier, solver = threading.Barrier(5, timeout=10), doubling.solver

    @contextmanager
    def meeting(setup):
        with solver(setup) as solve:
            yield lambda given: (barrier.wait(), solve(given))[1]

    doubling.suite = dataclasses.replace(doubling.suite, solver=meeting, batches=True)
    result = doubling.run(parallel=5)
    assert result.crashed == 0 and [r.sample.id for r in read_records(result.log)] == list("0123456789")


def test_ctrl_c_stops_every_thread_and_only_unfinished_samples_run_again(doubling):
    suite, stopped = doubling.suite, []

    @contextmanager
    def stalling(setup):
        def solve(given):
            if given["n"] in (0, 5):
                stopped.append(setup.context.cancel.wait(10))
                raise Cancelled
            return {"twice": 2 * given["n"]}

        yield solve

    context = CallContext(lambda progress: progress.done == 4 and context.cancel.set())
    setup, threaded = (
        dataclasses.replace(doubling.setup, context=context),
        {"solver": stalling, "batches": True},
    )
    with pytest.raises(Cancelled):
        run_suite(dataclasses.replace(suite, **threaded), setup, {}, doubling.logs, parallel=2)
    assert stopped and all(stopped)
    assert (doubling.run().resumed, doubling.solved) == (4, [0, 5, 6, 7, 8, 9])


def test_a_repeated_id_is_still_a_sample_of_its_own(doubling):
    doubling.data.write_text('{"n": 1}\n{"n": 1}\n')
    assert [record.sample.id for record in read_records(doubling.run().log)] == ["1", "1#2"]


def test_samples_found_in_the_training_data_are_reported_apart(doubling):
    doubling.faults[9] = ValueError()
    result = doubling.run(screen=lambda texts, unchecked: dict.fromkeys(range(8), "verbatim"))
    assert (result.flagged, result.metrics["right"].value, result.metrics["right_unflagged"].value) == (
        8,
        0.9,
        0.5,
    )
    result = doubling.run(screen=lambda texts, unchecked: unchecked.append("The data has moved."))
    assert (result.flagged, result.warnings) == (None, ["The data has moved."])


def test_a_suites_plots_and_tables_are_in_its_report(doubling):
    line = Line("$a_$", [1, 2], [0.9, 0.8], [0.8, 0.7], [1, 0.9], [0.9, 0.81])
    shown = [Plot("Chains", "Steps", "Success", [line]), Table("Causes", ["<b>"], [["<i>"]])]
    suite, result = dataclasses.replace(doubling.suite, exhibits=lambda records: shown), doubling.run()
    page = as_html(suite, read_log(result.log), result)
    assert '<img alt="Chains" src="data:image/svg+xml' in page and "<td>&lt;i&gt;</td>" in page
