"""A process that reads files, one at a time: jobs on standard input, results on standard output."""

import faulthandler
import os
import pickle
import resource
import select
import sys

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Extraction, Unreadable


def main(max_memory: int, patience: float) -> None:
    # Unlike the address space, this leaves out what libraries map and never use.
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    limit = max_memory if ceiling == resource.RLIM_INFINITY else min(max_memory, ceiling)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # What a library prints must not end up among the results.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while select.select([sys.stdin], [], [], patience)[0] and sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        format, job, timeout = pickle.load(sys.stdin.buffer)
        # Ends this process even if the one that would have done so has died.
        faulthandler.dump_traceback_later(timeout + 5, exit=True)
        result: Extraction | Unreadable
        try:
            result = formats.read(format, job)
        except Unreadable as error:
            result = Unreadable(str(error))
        pickle.dump(result, output)
        output.flush()
        faulthandler.cancel_dump_traceback_later()
        del job, result


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
