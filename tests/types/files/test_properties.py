"""Seeded property tests of FTP listings, and of the patterns that choose files."""

from contextlib import suppress

from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import ValidationError

from mcp_resources.core.exceptions import ReadError
from mcp_resources.types.files import FileConfig, Item, Kind
from mcp_resources.types.files.ftp import parse_listing
from mcp_resources.types.files.selection import Selection
from tests.support.properties import joined, seeded

names = joined(*"a.é 1", " -> ", "Jan 4 2020 ", "12 ", "11:00 ", "<DIR>", "\x85").filter(bool)
owners = st.sampled_from(["0", "33", "1000", "root", "www-data", "may", "Domain Users"])
sizes = st.sampled_from([0, 12, 2024, 4096, 2**40])
dates = st.sampled_from(
    ["Jan  4 11:00", "Dec 24  2019", " 4 janv. 11:00", "24 Mär  2019", "2027-01-04 11:00"]
)


@seeded
@given(st.sampled_from(["-rw-r--r--", "drwxr-sr-x+"]), owners, owners, sizes, dates, names)
@example("drwxr-xr-x", "0", "root", 4096, "Jan  4 11:00", "docs")
def test_a_unix_line_gives_its_name_whoever_owns_it(mode, owner, group, size, date, name):
    line = f"{mode}   2 {owner:8} {group:8} {size:8} {date} {name}\r\n"
    kind = Kind.FOLDER if mode[0] == "d" else Kind.FILE
    assert parse_listing(line.encode()) == [Item(name, kind, size)]


@seeded
@given(st.sampled_from(["01-04-27  11:00AM", "2027/01/04  23:00"]), sizes, names.map("a".__add__))
def test_a_windows_line_gives_its_name(date, size, name):
    listing = f"{date} {size:20} {name}\r\n{date}       <DIR>          {name}\r\n"
    assert parse_listing(listing.encode()) == [Item(name, Kind.FILE, size), Item(name, Kind.FOLDER)]


@seeded
@given(
    joined("lrwxrwxrwx 1 a b ", "01-04-27 11:00 ", "9" * 5000, *"²٣ \n\udcff", " Jan 4 2020 ", "a")
)
def test_any_listing_is_read_or_refused(listing):
    with suppress(ReadError):
        assert all(item.name for item in parse_listing(listing.encode(errors="surrogateescape")))


@seeded
@given(joined(*"a/*?[]!\\-# .", "**", max_size=6), joined(*"aA/.\\\0 ", "..", max_size=6))
def test_no_pattern_lets_a_path_out_or_excludes_less_than_it_includes(pattern, path):
    with suppress(ValidationError):
        if Selection(FileConfig(include=[pattern], dotfiles=True)).has(path):
            assert not {"", ".", ".."} & set(path.split("/"))
            assert not {"\\", "\0"} & set(path)
            assert not Selection(FileConfig(exclude=[pattern], dotfiles=True)).has(path.swapcase())
