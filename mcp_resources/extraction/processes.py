"""The child processes that read documents.

pdfium is not thread-safe, a parser would hold the server's GIL, and only a process can be stopped
at a timeout, be held to a limit on memory or crash harmlessly. Starting one takes longer than
reading most files, so it is kept for the next.
"""

import atexit
import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Extraction, Job, Unreadable

logger = logging.getLogger(__name__)

# A process is given more work for this many seconds, and ends by itself after twice as many.
IDLE_SECONDS = 5

_OUT_OF_MEMORY = re.compile("MemoryError|memory allocation|bad_alloc|[Oo]ut of memory")


class _Process:
    def __init__(self, max_memory: int) -> None:
        self.max_memory, self.last_used = max_memory, time.monotonic()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", formats.__name__, str(max_memory), str(2 * IDLE_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ
            # Each thread of numpy's would take its share of the memory.
            | {"OPENBLAS_NUM_THREADS": "1"}
            | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            # Ctrl-C at the server must not look like a file that crashed its reader.
            start_new_session=True,
        )

    def is_ready(self, max_memory: int) -> bool:
        fresh = time.monotonic() - self.last_used < IDLE_SECONDS
        return fresh and self.max_memory == max_memory and self.child.poll() is None

    def read(self, format: str, job: Job, timeout: float) -> Extraction | Unreadable:
        assert self.child.stdin and self.child.stdout  # noqa: PT018
        deadline = time.monotonic() + timeout
        timer = threading.Timer(timeout, self.child.kill)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump((format, job, timeout), self.child.stdin)
            self.child.stdin.flush()
            result: Extraction | Unreadable = pickle.load(self.child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            self.child.wait()
            if time.monotonic() >= deadline:
                raise Unreadable(f"The file was not read within {timeout:g} seconds.") from None
            raise self._failure(job) from None
        finally:
            timer.cancel()
        self.last_used = time.monotonic()
        return result

    def _failure(self, job: Job) -> Exception:
        if self.child.returncode == -signal.SIGTERM:
            return InterruptedError("The reader was stopped, which is no fault of the file.")
        self.log.seek(0)
        if _OUT_OF_MEMORY.search(log := self.log.read().decode(errors="replace")[-10_000:]):
            limit = f"the limit of {self.max_memory:,} bytes of memory"
            return Unreadable(f"Reading the file takes more than {limit}. Split it.")
        logger.error("Reading %r crashed with status %d: %s", job.name, self.child.returncode, log)
        return Unreadable("The file crashed its reader. The server's log has the details.")

    def close(self) -> None:
        self.child.kill()
        with suppress(BrokenPipeError), self.log, self.child:
            pass


_places = threading.BoundedSemaphore(max(os.cpu_count() or 1, 2))
_idle: list[_Process] = []


def read(format: str, job: Job, timeout: float, max_memory: int) -> Extraction:
    """Read a file in a child process. It blocks. Raises ``Unreadable``."""
    with _places:
        process = _take(max_memory)
        # OCR leaves time for the pages that have text, so that a long scan is read in part.
        job = job._replace(ocr_until=job.ocr_until and time.monotonic() + 0.7 * timeout)
        try:
            result = process.read(format, job, timeout)
        except BaseException:
            process.close()
            raise
        _idle.append(process)
    if isinstance(result, Unreadable):
        raise result
    return result


def _take(max_memory: int) -> _Process:
    with suppress(IndexError):
        while not (process := _idle.pop()).is_ready(max_memory):
            process.close()
        return process
    return _Process(max_memory)


@atexit.register
def close_idle() -> None:
    """End the processes that wait for work."""
    with suppress(IndexError):
        while True:
            _idle.pop().close()


os.register_at_fork(after_in_child=_idle.clear)
