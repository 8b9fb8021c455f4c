"""The process that reads one file: a job on standard input, its result on standard output."""

import faulthandler
import pickle
import sys

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Extraction, Unreadable


def main() -> None:
    format, job, timeout = pickle.load(sys.stdin.buffer)
    # Ends this process even if the one that would have done so has died.
    faulthandler.dump_traceback_later(timeout + 5, exit=True)
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    result: Extraction | Unreadable
    try:
        result = formats.read(format, job)
    except Unreadable as error:
        result = error
    pickle.dump(result, output)
    output.flush()


if __name__ == "__main__":
    main()
