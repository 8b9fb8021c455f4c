import sys

import psutil
import pytest

from mcp_resources.extraction import processes
from mcp_resources.extraction.extractor import extract_text
from mcp_resources.extraction.values import Unreadable


def readers():
    children = (each for each in psutil.Process().children() if each.status() != "zombie")
    return [each for each in children if "mcp_resources.extraction.formats" in each.cmdline()]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
def test_a_file_that_takes_too_much_memory_is_refused_and_the_next_is_read(configure):
    configure(MAX_EXTRACTION_MEMORY=100_000_000)
    with pytest.raises(Unreadable, match="more than the limit of 100,000,000 bytes of memory"):
        extract_text(b"<p>a" * 900_000, "a.html")
    assert extract_text(b"<p>a", "a.html") == "a\n"


def test_one_process_reads_file_after_file_and_is_replaced_if_it_dies():
    processes.close_idle()
    assert [extract_text(b"<p>%d" % n, "a.html") for n in range(2)] == ["0\n", "1\n"]
    (reader,) = readers()
    reader.kill()
    reader.wait()
    assert extract_text(b"<p>2", "a.html") == "2\n"
