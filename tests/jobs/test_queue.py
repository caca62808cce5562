"""The queue and its supervisors, with real processes."""

import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from app.fixtures import files_holding
from jobs.chores import CHORE
from jobs.watching import in_namespaces, processes_of, until, until_dead, until_waiting
from servers.launching import eventually

from surefoot.core import CallContext, Cancelled, SurefootError, ToolError
from surefoot.jobs import Caps, JobQueue
from surefoot.jobs.child import Child
from surefoot.jobs.log import MAX_FILE_BYTES, JobLog
from surefoot.jobs.store import JobStore
from surefoot.jobs.worker import Order


def capped(queue, **caps):
    caps = {"seconds": 600, "disk_bytes": 10**9, "queue_length": 8} | caps
    return JobQueue(queue.store.folder, [CHORE], Caps(**caps))


def test_jobs_take_turns_and_any_can_be_cancelled_and_resumed(queue):
    first, second, third = (queue.start("chore", {"steps": 2, "then": then}) for then in ("wait", "", ""))
    processes = processes_of(until_waiting(queue, first))
    assert len(processes) == 4
    assert [job.state for job in queue.store.unfinished()] == ["running", "queued", "queued"]
    shown = []
    watching = CallContext(lambda progress: (shown.append(progress.task), watching.cancel.set()))
    with pytest.raises(Cancelled):
        queue.wait(third.id, context=watching)
    assert shown == [f"Waiting behind job {first.id}"]
    with pytest.raises(SurefootError, match="is running, so there is nothing to resume"):
        queue.resume(first.id)

    assert queue.cancel(second.id).state == "cancelled"
    assert not any(second.output.iterdir())
    assert queue.cancel(first.id).state == "cancelled"
    assert (first.output / "saved on stopping").exists()
    until_dead(processes)

    queue.resume(second.id)
    done = queue.wait(second.id)
    assert (done.state, done.metrics, done.checkpoint) == (
        "succeeded",
        {"total": 2},
        str(done.output / "count"),
    )
    assert queue.store.get(third.id).state == "succeeded"
    assert queue.cancel(third.id).state == "succeeded"
    assert {path.stat().st_mode & 0o077 for path in queue.store.folder.rglob("*")} == {0}


@pytest.mark.parametrize("victim", ["supervisor", "command"])
def test_j2_a_killed_job_is_lost_leaves_no_process_and_frees_the_queue(queue, victim):
    job, behind = queue.start("chore", {"steps": 3, "then": "wait"}), queue.start("chore", {})
    processes = processes_of(until_waiting(queue, job))
    processes[victim == "command"].kill()
    until_dead(processes)
    assert queue.wait(behind.id).state == "succeeded"
    lost = queue.store.get(job.id)
    assert (lost.state, lost.pid) == ("lost", None)
    assert "killed" in lost.error

    (job.output / "go").touch()
    queue.resume(job.id)
    assert (queue.wait(job.id).state, queue.store.get(job.id).error) == ("succeeded", None)
    assert queue.log(job.id).lines().count("step 1") == 1


def test_each_kind_of_failure_is_named_and_shows_no_figure(queue):
    causes = {"refuse": "The loss is NaN.", "exit": "code 3 and no result. last words", "crash": "Bus error"}
    for job in [queue.start("chore", {"then": then}) for then in causes]:
        failed = queue.wait(job.id)
        assert failed.state == "failed"
        assert causes[job.spec["then"]] in failed.error
        assert "step" not in failed.as_text().partition("Checkpoint")[0]


def test_the_time_cap_stops_a_job_and_only_a_person_can_lift_it(queue):
    brief = capped(queue, seconds=0.1)
    with pytest.raises(ToolError, match="about 10 min, over the cap of 0 s"):
        brief.start("chore", {"estimate": 600})
    job = brief.start("chore", {"then": "wait"})
    assert "time cap" in queue.wait(job.id).error
    with pytest.raises(ToolError, match="has used up its time cap"):
        brief.resume(job.id)

    assert queue.resume(job.id).caps == job.caps
    before = until_waiting(queue, job).seconds
    assert until(queue, job, lambda job: job.seconds > before).state == "running"


def test_the_disk_cap_holds_for_all_capped_jobs_together(queue):
    small = capped(queue, disk_bytes=1_000_000)
    job = small.wait(small.start("chore", {"then": "fill the disk"}).id)
    assert (job.state, job.error) == ("failed", "It reached the disk cap of 1 MB.")
    with pytest.raises(ToolError, match="the cap leaves 0 MB"):
        small.start("chore", {})
    queue.remove(job.id)
    assert small.plan("chore", {})


def test_starts_at_the_same_moment_cannot_overfill_the_queue(queue):
    short = capped(queue, queue_length=2)
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(short.start, "chore", {"then": "wait"}) for _ in range(8)]
    assert [each.exception().kind for each in tries if each.exception()] == ["limit"] * 6
    assert sum(path.is_dir() for path in queue.store.folder.iterdir()) == 2
    assert queue.plan("chore", {}), "a person's job is not held to the cap"


def test_j3_a_job_that_fills_the_disk_is_still_recorded_as_failed(tmp_path):
    script = (
        "import sys, chores; from pathlib import Path; from surefoot.jobs import JobQueue\n"
        "queue = JobQueue(Path(sys.argv[1]), [chores.CHORE])\n"
        "print(queue.wait(queue.start('chore', {'then': 'fill the disk'}).id).as_text())"
    )
    small_disk = ["sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@" "$0"', tmp_path]
    command = [*in_namespaces("--mount"), *small_disk, sys.executable, "-c", script]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert "failed. OSError: [Errno 28] No space left on device" in done.stdout, done.stderr


def test_a_log_is_bounded_and_reaches_the_terminal_as_text(queue, surefoot):
    job = queue.start("chore", {"then": "chatter"})
    followed = surefoot("jobs", "logs", job.id, "--follow").out
    assert "x" * 2000 + " [cut]\n" in followed
    assert "\\x1b[2J[red]not UTF-8: \ufffd\n" in followed
    assert sum(file.stat().st_size for file in job.output.parent.glob("log*")) < 2.01 * MAX_FILE_BYTES
    numbers = [int(line.split()[0]) for line in queue.log(job.id).lines() if line.endswith("yyy")]
    assert numbers == list(range(numbers[0], 3000))
    assert 0 < numbers[0] <= 2000


def test_following_a_log_misses_nothing_when_its_file_is_replaced(tmp_path):
    log, written = JobLog(tmp_path), []

    def write_more():
        for _ in range(400 if len(written) < 1200 else 0):
            written.append(f"{len(written)} {'y' * 1000}")
            log.append(written[-1])
        return len(written) == 1200

    assert list(log.follow(until=write_more)) == written


def test_secrets_reach_the_job_and_no_file(queue, home):
    secrets = {
        "SUREFOOT_API_KEY": "sk-hunter2",
        "SUREFOOT_BASE_URL": "http://me:hunter2@llm.test/v1?key=hunter2",
    }
    job = JobQueue(queue.store.folder, [CHORE], environment=secrets).start("chore", {"then": "leak"})
    assert queue.wait(job.id).error == "[hidden] was refused by http://[hidden]@llm.test/v1?[hidden]"
    assert not files_holding(home, "hunter2")


def test_a_store_is_versioned_and_can_be_moved(queue, tmp_path):
    assert queue.store.newest_first() == [] and not queue.store.folder.exists()
    job = queue.wait(queue.start("chore", {}).id)
    moved = JobStore(queue.store.folder.rename(tmp_path / "moved"))
    assert Path(moved.named(job.id[:4]).checkpoint).read_text() == "1"
    with closing(sqlite3.connect(moved.folder / "jobs.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(SurefootError, match="from a newer Surefoot"):
        moved.get(job.id)
    (moved.folder / "jobs.sqlite").write_text("no database" * 20)
    with pytest.raises(SurefootError, match="is damaged"):
        moved.get(job.id)


def test_a_command_that_will_not_stop_is_killed(tmp_path):
    (tmp_path / "output").mkdir()
    order = Order(kind="chore", spec={"then": "ignore signals"}, settings={}, command=[], inputs=[])
    (tmp_path / "job.json").write_text(order.model_dump_json())
    lines = []
    with Child(CHORE.plan({}, False).command, tmp_path, lambda report: None, lines.append) as child:
        eventually(lambda: "Waiting" in lines)
        processes = psutil.Process(child.pid).children()
        child.ask_to_stop()
        assert child.wait(0.1) is None
    assert child.wait(0) == -signal.SIGKILL
    until_dead(processes)
