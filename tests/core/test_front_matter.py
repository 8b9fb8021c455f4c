"""Titles and descriptions from the start of a Markdown file."""

import pytest

from mcp_resources.core.front_matter import Summary, file_summary, summary

PAGE = "---\ntitle: Café rules\ntags: [a, b]\ndescription: >\n  Two\n  lines.\n---\n# Body\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_says_the_same_however_it_was_saved(encoding, line_end):
    data = PAGE.replace("\n", line_end).encode(encoding)
    assert file_summary("RULES.MD", data) == ("Café rules", "Two lines.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('+++\ntitle = "From TOML"\n+++\n', Summary("From TOML")),
        ('+++\rtitle = "From TOML"\r+++\r', Summary("From TOML")),
        ("---\nTitle: 1.10\ndescription: ~\n---\n", Summary("1.10")),
        ("---\nseo:\n  title: Inner\ndescription: Outer\n---\n", Summary(None, "Outer")),
        ("---\ntitle: [a, b]\n---\n", Summary()),
        ('---\ntitle: "a\\0b"\n---\n', Summary("a b")),
        ('---\ntitle: "never closed\n---\n', Summary()),
        ("---\n\nA rule, then title: prose.\n\n---\n", Summary()),
        (f"---\ntitle: {'x' * 300}\n---\n", Summary("x" * 255)),
    ],
)
def test_only_text_at_the_top_level_counts(text, expected):
    assert summary(text) == expected


def test_a_yaml_file_has_no_front_matter():
    assert file_summary("values.yaml", PAGE.encode()) == Summary()
