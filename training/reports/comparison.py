"""Which of several runs did best, whether that is beyond the noise of seeds, and why. No model writes any of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ...agent.experiments.report import Verdict, differences, label, shown
from ...jobs import Job
from . import signals

SEED = "seed"

# A gap between two single runs counts from this share of a loss, or these points of an accuracy.
_TELLING_LOSS, _TELLING_SHARE = 0.02, 0.1
_LOSSES = ("val_loss", "bits_per_char")
_FALSE_ALARMS = 0.05
_SHORT_RUN_STEPS = 100
_RESCALED = "This optimizer rescales each gradient, which can make up for that. sgd does not, so try the same with it."


@dataclass(frozen=True)
class Ranking:
    sentence: str
    arms: Sequence[str] = ()
    """The best first."""
    is_clear: bool = False


def arm_of(spec: dict[str, Any], varied: Sequence[str]) -> str:
    return label(spec, [name for name in varied if name != SEED])


def compare(jobs: Sequence[Job], varied: Sequence[str]) -> Verdict:
    if not (runs := _trained(jobs)):
        return Verdict()
    ranking, metric = rank(jobs, varied), _fair_metric(runs)
    # A task with a measure of its own explains itself in its summary.
    why = _why(runs, varied, ranking) if ranking.arms and metric in _LOSSES else ""
    return Verdict(ranking.sentence, metric, [why, " ".join(_conditions(runs, varied, metric))])


def rank(jobs: Sequence[Job], varied: Sequence[str]) -> Ranking:
    if len(runs := _trained(jobs)) < 2:
        return Ranking("")
    metric = _fair_metric(runs)
    if not _are_comparable(runs, varied, metric):
        return Ranking("Each run was validated on its own data or task, so their losses do not rank them.")
    costs: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for run in runs:
        costs[arm_of(run.spec, varied)][run.spec[SEED]] = run.metrics[metric] * (
            1 if metric in _LOSSES else -1
        )
    if len(costs) == 1:
        return Ranking("These runs differ only in their seed, so the spread between them is luck.")
    best, second, *rest = arms = sorted(costs, key=lambda arm: fmean(costs[arm].values()))
    won = f"Training with {best} did {'best, ahead of' if rest else 'better than with'} {second}"
    unclear = f"There is no clear difference between {'the leaders, ' if rest else ''}{best} and {second}"
    is_clear, reason = _is_clear(costs[best], costs[second], best, metric)
    return Ranking(f"{won if is_clear else unclear}. {reason}", arms, is_clear)


def _is_clear(best: dict[int, float], second: dict[int, float], name: str, metric: str) -> tuple[bool, str]:
    if len(gaps := [second[seed] - cost for seed, cost in best.items() if seed in second]) > 1:
        if _is_beyond_chance(gaps):
            return True, "It did so with every seed, and by more than chance explains."
        if min(gaps) > 0:
            return False, f"Training with {name} was ahead with every seed, but so few could be luck."
        return False, "The gap is within what the seeds alone could cause."
    least = _TELLING_LOSS * fmean(best.values()) if metric in _LOSSES else _TELLING_SHARE
    if fmean(second.values()) - fmean(best.values()) >= least:
        return True, "That rests on a single seed: to rule out luck, ask for the same with several seeds."
    return (
        False,
        "Another seed could close a gap this small: to find out, ask for the same with several seeds.",
    )


def _is_beyond_chance(gaps: Sequence[float]) -> bool:
    """Runs with one seed share their first weights and their batches, so the test is paired."""
    from scipy.stats import ttest_1samp

    result: Any = None if len(set(gaps)) == 1 else ttest_1samp(gaps, 0)
    return min(gaps) > 0 and (result is None or result.pvalue < _FALSE_ALARMS)


def _trained(jobs: Sequence[Job]) -> list[Job]:
    return [job for job in jobs if job.kind == "training" and job.state == "succeeded"]


def _fair_metric(runs: Sequence[Job]) -> str:
    """A loss for each token cannot be compared between vocabularies."""
    if len(mains := {run.result.get("main", "val_loss") for run in runs}) == 1 and mains != {"val_loss"}:
        return mains.pop()
    has_one_vocabulary = not {"tokenizer", "vocab_size"} & {*differences(runs)}
    return (
        "val_loss"
        if has_one_vocabulary or any("bits_per_char" not in r.metrics for r in runs)
        else "bits_per_char"
    )


def _are_comparable(runs: Sequence[Job], varied: Sequence[str], metric: str) -> bool:
    """The loss of word vectors is that of a proxy task, which differs with the architecture and the window."""
    is_language = all(
        run.result.get("main", "val_loss") == "val_loss" and not _has_words(run) for run in runs
    )
    return not {"data", "task"} & {*varied} and (is_language or metric not in _LOSSES)


def _has_words(run: Job) -> bool:
    return run.spec.get("architecture") in ("skip-gram", "cbow")


def _why(runs: Sequence[Job], varied: Sequence[str], ranking: Ranking) -> str:
    best, worst = ranking.arms[0], ranking.arms[-1]
    by_arm = {arm_of(run.spec, varied): run.result.get("signals", {}) for run in reversed(runs)}
    if not (by_arm[best] and by_arm[worst]):
        return ""
    if not (found := signals.differences(by_arm[best], by_arm[worst])):
        return "Their activations and gradients were of much the same size."
    listed = "\n- ".join([f"Inside the layers, {worst} differed from {best}:", *found])
    is_hidden = not ranking.is_clear and all(run.spec["optimizer"] != "sgd" for run in runs)
    return f"{listed}\n\n{_RESCALED}" if is_hidden else listed


def _conditions(runs: Sequence[Job], varied: Sequence[str], metric: str) -> list[str]:
    spec = runs[0].spec
    data = f' of "{shown(spec["data"])}"' if spec["data"] and "data" not in varied else ""
    better = (
        "lower is better" if metric in _LOSSES else f"a higher {metric.replace('_', ' ')} figure is better"
    )
    said = [] if _has_words(runs[0]) else [f"The figures are on a held-out part{data}, and {better}."]
    if metric == "bits_per_char":
        said.append(f"The vocabularies differ, so only {metric} compares them.")
        if any(run.spec["tokenizer"] == "word" for run in runs):
            said.append("It flatters word tokens, which need not spell unknown words.")
    if followers := [name for name in differences(runs) if name not in varied]:
        said.append(
            f"The runs also differ in {' and '.join(followers)}, whose defaults follow from the rest."
        )
    if max(run.spec["steps"] for run in runs) < _SHORT_RUN_STEPS and metric in _LOSSES:
        said.append("So few steps show only how training starts.")
    elif len(runs) > 1:
        said.append("A larger model or more text may behave differently.")
    if len(runs) == 1:
        said.append(f"The checkpoint is {runs[0].checkpoint}")
    return said
