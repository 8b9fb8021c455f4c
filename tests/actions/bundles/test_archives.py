"""ZIPs as people make them, and those that must be refused."""

import io
import stat
import unicodedata
import zipfile

import pytest
from django.core.exceptions import ValidationError

from mcp_resources.actions.bundles import archives
from tests.support.bundles import zipped

EXPECTED = {"a.md": b"A", "hr/Café.md": b"B"}


def read(data, present=()):
    return archives.without_wrapper(archives.unpack(io.BytesIO(data)).files, present)


def unmarked(files, encoding):
    """A ZIP whose names are in this encoding, with no flag that says so."""
    raw = {name: name.encode(encoding) for name in files}
    stand_ins = {name: chr(ord("A") + n) * len(raw[name]) for n, name in enumerate(files)}
    data = zipped({stand_ins[name]: content for name, content in files.items()})
    for name in files:
        data = data.replace(stand_ins[name].encode(), raw[name])
    return data


def test_a_zip_from_finder_gives_the_folders_files():
    decomposed = unicodedata.normalize("NFD", "Book/hr/Café.md")
    litter = dict.fromkeys(("Book/.DS_Store", "__MACOSX/Book/._a.md", "Book/hr/"), b"")
    data = unmarked({"Book/a.md": b"A", decomposed: b"B", **litter}, "utf-8")
    assert read(data) == EXPECTED
    assert archives.unpack(io.BytesIO(data)).dotfiles == []


@pytest.mark.parametrize("encoding", ["cp437", "cp850", "utf-8"])
@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_zip_from_explorer_or_powershell_gives_the_same(encoding, slash):
    files = {"Book/a.md": b"A", "Book/hr/Café.md": b"B", "Book/Thumbs.db": b"", "Book/hr/": b""}
    assert (
        read(unmarked({k.replace("/", slash): v for k, v in files.items()}, encoding)) == EXPECTED
    )


@pytest.mark.parametrize(("name", "encoding"), [("Отпуск.md", "cp866"), ("休暇規定.md", "cp932")])
def test_a_name_in_an_unknown_code_page_is_not_guessed(name, encoding):
    with pytest.raises(ValidationError, match=r"how the name .* is encoded"):
        read(unmarked({name: b""}, encoding))


def test_the_one_top_folder_stays_if_it_is_a_skill_or_is_in_the_bundle():
    assert list(read(zipped({"pdf/SKILL.md": ""}))) == ["pdf/SKILL.md"]
    assert list(read(zipped({"hr/a.md": ""}), ["hr/b.md"])) == ["hr/a.md"]
    assert list(read(zipped({"hr/a.md": ""}), ["b.md"])) == ["a.md"]


def test_dotfiles_are_named_and_left_out():
    unpacked = archives.unpack(io.BytesIO(zipped({"./a.md": "A", ".git/HEAD": "", "b/.env": ""})))
    assert unpacked == ({"a.md": b"A"}, [".git/HEAD", "b/.env"])


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def compressed(name, method):
    info = zipfile.ZipInfo(name)
    info.compress_type = method
    return info


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("../up.md", '"../up.md" leaves'),
        ("a/../../up.md", '"a/../../up.md" leaves'),
        ("..\\up.md", '"../up.md" leaves'),
        ("/top.md", '"/top.md" leaves'),
        ("C:\\top.md", '"C:/top.md" leaves'),
        ("line\nbreak.md", "cannot be a path"),
        ("./fine.md", '"fine.md" is in the ZIP twice'),
        (link("link.md"), '"link.md" is a link'),
        (compressed("b.md", zipfile.ZIP_BZIP2), '"b.md" is not compressed with Deflate'),
    ],
)
def test_a_bad_member_is_refused_by_name(member, message):
    with pytest.raises(ValidationError, match=message):
        read(zipped({"fine.md": "A", member: "B"}))


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_CONTENT_BYTES", "MAX_CHILDREN"])
def test_too_much_is_refused_by_name(configure, limit):
    configure(**{limit: 1})
    with pytest.raises(ValidationError, match=r"large\.md"):
        read(zipped({"a.md": "A", "large.md": "0" * 10_000}))


def test_a_member_that_is_larger_than_it_says_is_damaged():
    data = zipped({"a.md": "0" * 70_000})
    with pytest.raises(ValidationError, match=r'"a\.md" is damaged'):
        read(data.replace((70_000).to_bytes(4, "little"), (5).to_bytes(4, "little")))


@pytest.mark.parametrize("data", [b"", b"text", zipped({"a.md": "A"})[:-9], zipped({})])
def test_what_is_no_zip_of_files_says_so(data):
    with pytest.raises(ValidationError, match=r"not a ZIP|no files"):
        read(data)
