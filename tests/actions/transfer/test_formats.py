"""Reading and writing JSON and YAML."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mcp_resources.actions.transfer import formats
from tests.actions.transfer.files import refusal
from tests.support.properties import seeded

PROSE = "Le café ouvre à neuf heures, et la crème brûlée coûte 5 €. Où êtes-vous déjà allé ?"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("source", ['{\n"text": "%s\\n"\n}\n', "text: |\n  %s\n"])
def test_a_file_reads_the_same_however_it_was_saved(source, newline, encoding):
    data = (source % PROSE).replace("\n", newline).encode(encoding)
    assert formats.parse(data) == {"text": PROSE + "\n"}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("version: 2.10", {"version": "2.10"}),
        ("version: 010", {"version": "010"}),
        ("name: no", {"name": "no"}),
        ("title: true", {"title": "true"}),
        ("tags: [2024, on, 1:30]", {"tags": ["2024", "on", "1:30"]}),
        ("choices: {year: [1.50, NO]}", {"choices": {"year": ["1.50", "NO"]}}),
        ("lastModified: 2025-01-12T15:00:58Z", {"lastModified": "2025-01-12T15:00:58Z"}),
        ("_meta: {version: 3, 1: false}", {"_meta": {"version": 3, "1": False}}),
        (
            "_meta: {a: no, b: ~, c: 2025-01-12}",
            {"_meta": {"a": "no", "b": None, "c": "2025-01-12"}},
        ),
        ("priority: 0.80", {"priority": 0.8}),
        ("blob: !!binary aGk=", {"blob": "aGk="}),
        ("a: &v 2.10\nversion: *v", {"a": 2.1, "version": "2.10"}),
        ("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
    ],
)
def test_yaml_means_what_it_seems_to(source, value):
    assert formats.parse(source.encode()) == value


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        pytest.param(BOMB, "aliases expand the file", id="aliases"),
        pytest.param("[" * 500, "nested more than 64", id="deep YAML"),
        pytest.param('{"a":' * 100_000, "nested too deeply", id="deep JSON"),
        ("a: &a [*a]", "line 1, column 8: no complete value"),
        ("a: !!python/object/apply:os.getcwd []", "is not supported"),
        ("a: 1\n---\nb: 2", "line 3, column 1: a second document"),
        ("text: {{ city }}", "quote it"),
        ("a:\n\tb: 1", "line 2, column 1"),
        ('{"a": 1,}', "not valid JSON"),
        (" \n", "empty"),
        ("", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_gives_the_cause(source, cause):
    assert cause in refusal(formats.parse, source.encode())["__all__"]


def test_a_binary_file_is_refused():
    assert "not text" in refusal(formats.parse, bytes(range(256)))["__all__"]


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_every_key_that_is_given_twice_is_named_with_its_entry(format):
    source = b"""{"resources": [
        {"uri": "a://1", "name": "x", "name": "y"},
        {"uri": "a://2", "config": {"text": "x", "text": "y"}}]}"""
    assert refusal(formats.parse, source, format) == {
        "resources.0.name": "a://1: This key is given twice.",
        "resources.1.config.text": "a://2: This key is given twice.",
    }


TRAPS = ["no", "1e3", "2.10", "~", "<<", "...", "\n", "\r\n", "\x85", "\u2028", " ", "#", "\x7f"]
texts = st.lists(
    st.sampled_from([*TRAPS, "+AGE-", "~{", "\x1b$B"]) | st.text(st.characters(codec="utf-8")),
    max_size=4,
).map("".join)
values = st.recursive(
    texts | st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e30, 1e30),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.lists(values.map(lambda value: {"_meta": value}), max_size=3))
def test_what_is_written_reads_back_the_same_here_and_elsewhere(items):
    sections = {"resources": items, "collections": []}
    for format, other_reader in (("json", json.loads), ("yaml", yaml.safe_load)):
        data = b"".join(formats.render(sections, format))
        assert formats.parse(data) == other_reader(data) == {"format": 2, **sections}
