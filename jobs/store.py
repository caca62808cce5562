"""The record of all jobs: one SQLite file, and a folder for each job.

A job's supervisor holds a flock for as long as it lives, and the kernel frees that however it dies. So an
unfinished job whose lock is free is lost, which a reader can tell without writing anything.
"""

import fcntl
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..core import SurefootError
from ..core.storage import shows_damage
from .job import ORDER_FILE, OUTPUT_FOLDER, Job

FORMAT_VERSION = 1
LOCK_FILE = "lock"

_BUSY_SECONDS = 60
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS jobs (
        id TEXT PRIMARY KEY, turn INTEGER UNIQUE, state TEXT, stopping INTEGER, record TEXT);
    CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_LOST = "Its supervisor was killed, or the machine restarted."
_UNRECORDED = "Its record was lost when the job store was damaged. Resume it to get its results back."
_RECORD_START = re.compile(r'\{"id":"[0-9a-f]{12}"')


class DamagedJobs(SurefootError):
    def __init__(self, file: Path) -> None:
        super().__init__(f"The job store {file} is damaged. Run `surefoot doctor --repair`.")


class JobStore:
    """Threads and processes may share it, as each call has a connection of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "jobs.sqlite"

    def folder_of(self, id: str) -> Path:
        return self.folder / id

    def find(self, id: str) -> Job | None:
        return next(iter(self._select("id = ?", id)), None) if id.isascii() else None

    def get(self, id: str) -> Job:
        if (job := self.find(id)) is None:
            raise SurefootError(f"There is no job {id[:40]!r}.")
        return job

    def named(self, name: str) -> Job:
        """As a person names one: by `last`, or by as much of its id as tells it from the others."""
        if name == "last":
            found = self.newest_first(1)
        else:
            found = self._select("instr(id, ?) = 1", name) if name and name.isascii() else []
        if len(found) != 1:
            fault = "Several jobs start with" if found else "There is no job"
            raise SurefootError(f"{fault} {name[:40]!r}. `surefoot jobs list` shows them.")
        return found[0]

    def newest_first(self, limit: int | None = None) -> list[Job]:
        return self._select("true ORDER BY turn DESC LIMIT ?", -1 if limit is None else limit)

    def unfinished(self) -> list[Job]:
        """In the order in which they joined the queue."""
        jobs = self._select("state IN ('queued', 'running') ORDER BY turn")
        return [job for job in jobs if not job.has_ended]

    def first_in_line(self) -> Job | None:
        """The job whose turn it is on this machine."""
        return next((job for job in self.unfinished() if not job.cluster), None)

    def is_stopping(self, id: str) -> bool:
        """Also true of a job that is no longer in the store."""
        return not self._query("SELECT 1 FROM jobs WHERE id = ? AND NOT stopping", id)

    def is_supervised(self, id: str) -> bool:
        with self._unless_supervised(id) as is_free:
            return not is_free

    def capped_bytes(self, without: str | None = None) -> int:
        rows = self._query("SELECT id FROM jobs WHERE json_extract(record, '$.caps') IS NOT NULL")
        return sum(folder_bytes(self.folder_of(id)) for (id,) in rows if id != without)

    @contextmanager
    def enqueuing(self, job: Job, check: Callable[[], None]) -> Iterator[int]:
        """Puts a new or an ended job last in the queue, and yields its lock for the supervisor to inherit.

        No other job can join the queue between `check` and this one.
        """
        self.file.touch(0o600)
        lock = os.open(self.folder_of(job.id) / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            with self._connection() as connection:
                connection.execute("BEGIN IMMEDIATE")
                check()
                fcntl.flock(lock, fcntl.LOCK_EX)
                connection.execute(
                    "REPLACE INTO jobs SELECT ?, coalesce(max(turn), 0) + 1, ?, false, ? FROM jobs",
                    (job.id, job.state, job.model_dump_json()),
                )
                connection.execute("COMMIT")
            yield lock
        finally:
            os.close(lock)

    def save(self, job: Job) -> None:
        self._query(
            "UPDATE jobs SET state = ?, record = ? WHERE id = ?", job.state, job.model_dump_json(), job.id
        )

    def ask_to_stop(self, id: str) -> None:
        self._query("UPDATE jobs SET stopping = true WHERE id = ?", id)

    def delete(self, id: str) -> None:
        self._query("DELETE FROM jobs WHERE id = ?", id)
        self._query("VACUUM")  # A row that once moved between pages has left a copy behind.

    def is_damaged(self) -> bool:
        try:
            self._read("true")
            return self._query("PRAGMA integrity_check") not in ([], [("ok",)]) or self._is_emptied()
        except DamagedJobs:
            return True

    def repair(self) -> None:
        """Writes the file anew, from the records still whole in its bytes and from the jobs' folders."""
        jobs = {job.id: job for job in [*self._ordered(), *_records_in(self.file.read_bytes())]}
        for file in self.folder.glob(f"{self.file.name}*"):
            file.unlink()
        self.file.touch(0o600)
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            for turn, job in enumerate(sorted(jobs.values(), key=lambda job: job.created)):
                row = (job.id, turn, job.state, job.model_dump_json())
                connection.execute("REPLACE INTO jobs VALUES (?, ?, ?, false, ?)", row)

    def _is_emptied(self) -> bool:
        """SQLite takes a file that was cut to nothing for a new store."""
        ordered = any(not self.is_supervised(job.id) for job in self._ordered())
        return ordered and not self._query("SELECT 1 FROM jobs LIMIT 1") and self.file.exists()

    def _ordered(self) -> Iterator[Job]:
        """As much of each job as its folder tells."""
        for file in self.folder.glob(f"*/{ORDER_FILE}"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                order, output = json.loads(file.read_bytes()), file.with_name(OUTPUT_FOLDER)
                weights = next(output.glob("*/model.safetensors"), None)
                yield Job(
                    id=file.parent.name,
                    kind=order["kind"],
                    spec=order["spec"],
                    state="lost",
                    error=_UNRECORDED,
                    checkpoint=weights and str(weights.parent),
                    created=datetime.fromtimestamp(int(file.stat().st_mtime), UTC),
                    output=output,
                )

    def _select(self, condition: str, *values: Any) -> list[Job]:
        return [job if job.has_ended else self._lost_if_free(job) for job in self._read(condition, *values)]

    def _read(self, condition: str, *values: Any) -> list[Job]:
        rows = self._query(f"SELECT record FROM jobs WHERE {condition}", *values)
        try:
            return [self._moved_here(Job.model_validate_json(record)) for (record,) in rows]
        except ValueError:
            raise DamagedJobs(self.file) from None

    def _moved_here(self, job: Job) -> Job:
        """The state folder may have been moved or copied since the job was stored."""
        output = self.folder_of(job.id) / OUTPUT_FOLDER
        checkpoint = job.checkpoint and job.checkpoint.replace(str(job.output), str(output), 1)
        return job.model_copy(update={"output": output, "checkpoint": checkpoint})

    def _lost_if_free(self, job: Job) -> Job:
        with self._unless_supervised(job.id) as is_free:
            if not is_free:
                return job
            job = next(iter(self._read("id = ?", job.id)), job)  # It may have ended well a moment ago.
        return job if job.has_ended else job.model_copy(update={"state": "lost", "error": _LOST, "pid": None})

    @contextmanager
    def _unless_supervised(self, id: str) -> Iterator[bool]:
        """Yields whether the job's lock is free. If it is, it stays so until the block ends."""
        lock, is_free = None, True
        try:
            lock = os.open(self.folder_of(id) / LOCK_FILE, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            pass
        except BlockingIOError:
            is_free = False
        try:
            yield is_free
        finally:
            if lock is not None:
                os.close(lock)

    def _query(self, statement: str, *values: Any) -> list[Any]:
        if not self.file.exists():
            return []
        with self._connection() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, _BUSY_SECONDS, isolation_level=None)) as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise SurefootError(f"{self.file} is from a newer Surefoot. Upgrade to read it.")
                if version == 0:
                    connection.executescript(_SCHEMA)
                connection.execute("PRAGMA secure_delete = ON")
                yield connection
        except sqlite3.Error as error:
            if shows_damage(error):
                raise DamagedJobs(self.file) from error
            raise SurefootError(f"The job store {self.file} cannot be used: {error}.") from error


def _records_in(data: bytes) -> list[Job]:
    """Those that have ended come last, since the bytes may also hold a job's earlier states."""
    text, jobs = data.decode(errors="replace"), []
    for start in _RECORD_START.finditer(text):
        with suppress(ValueError):
            jobs.append(Job.model_validate(json.JSONDecoder().raw_decode(text, start.start())[0]))
    return sorted(jobs, key=lambda job: job.has_ended)


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # A running job replaces its files.
                total += Path(parent, name).lstat().st_size
    return total
