"""What the cluster runs: the job's command, with its log, reports and output printed for the relay."""

import base64
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from ..child import Child
from ..job import OUTPUT_FOLDER
from ..log import shortened
from ..worker import Order, Report
from .parcel import HEARTBEAT, LAST_PIECE, LOG, PARCEL_FILE, PIECE, REPORT, files_in, pack_output, unpack_job

_TICK_SECONDS = 1
_HEARTBEAT_SECONDS = 10
_PIECE_BYTES = 48 * 1024
# All that is sent stays in the cluster's log. Sending whenever the run has grown by a quarter keeps that
# small, and a lost cluster then costs at most a fifth of the work, or a minute.
_GROWTH_BETWEEN_SENDS = 1.25
_SECONDS_BETWEEN_SENDS = 60


class Remote:
    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._root = folder, root
        self._report = self._shown = Report()
        self._printing = threading.Lock()
        self._printed_at = time.monotonic()
        self._sent_files: object = []

    def run(self) -> None:
        started, due = time.monotonic(), _SECONDS_BETWEEN_SENDS
        with Child(Order.read(self._folder).command, self._folder, self._on_report, self._on_log) as child:
            signal.signal(signal.SIGTERM, lambda *_: child.ask_to_stop())
            while child.wait(_TICK_SECONDS) is None:
                self._show_progress()
                if (seconds := time.monotonic() - started) > due and self._send_output(
                    self._report.checkpoint
                ):
                    due = max(seconds * _GROWTH_BETWEEN_SENDS, seconds + _SECONDS_BETWEEN_SENDS)
        self._send_output(None)
        if not self._report.state:
            self._on_report(child.report_of_exit())
        self._print_report(self._report)

    def _on_report(self, report: Report) -> None:
        self._report = self._report.model_copy(update=report.changes())

    def _on_log(self, line: str) -> None:
        self._print(LOG, shortened(line.replace(str(self._root), "")))

    def _show_progress(self) -> None:
        """The checkpoint and the end are held back until their files have been sent."""
        if (latest := Report(progress=self._report.progress, metrics=self._report.metrics)) != self._shown:
            self._shown = latest
            self._print_report(latest)
        elif time.monotonic() - self._printed_at > _HEARTBEAT_SECONDS:
            self._print(HEARTBEAT, "")

    def _send_output(self, checkpoint: str | None) -> bool:
        """Sends nothing if a file changes meanwhile, since the files might then not belong together."""
        with suppress(FileNotFoundError), tempfile.TemporaryFile() as packed:
            if (files := self._files()) == self._sent_files:
                return False
            pack_output(self._folder, self._root, packed)
            if files != self._files():
                return False
            packed.seek(0)
            while piece := packed.read(_PIECE_BYTES):
                self._print(PIECE, base64.b64encode(piece).decode())
            self._print(LAST_PIECE, "")
            self._print_report(Report(checkpoint=checkpoint))
            self._sent_files = files
            return True
        return False

    def _files(self) -> list[tuple[Path, int, int]]:
        statuses = {file: file.stat() for file in files_in(self._folder / OUTPUT_FOLDER)}
        return [(file, status.st_size, status.st_mtime_ns) for file, status in statuses.items()]

    def _print_report(self, report: Report) -> None:
        self._print(REPORT, report.model_dump_json(exclude_none=True).replace(str(self._root), ""))

    def _print(self, tag: str, text: str) -> None:
        with self._printing:
            sys.stdout.buffer.write(f"{tag}{text}\n".encode())
            sys.stdout.buffer.flush()
            self._printed_at = time.monotonic()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="surefoot-job-") as name:
        root = Path(name).resolve()
        Remote(unpack_job(Path(PARCEL_FILE), Path(sys.argv[1]), root), root).run()
