"""The section that a match names, and its snippet."""

import pytest

from tests.support.search_engine import found, matches, put

PAGE = """---
title: Leave
keywords: [furlough]
---
# Time off

## [Annual](https://example.org) *leave* ##

You accrue holidays.

```sh
# Not a heading
submit timesheet
```

Sick days
---------

Tell your [supervisor](https://example.org/people).
"""


def section(query, text):
    (match,) = matches(query)
    excerpt = match.excerpt
    return excerpt.section, text[excerpt.offset : excerpt.offset + excerpt.length]


@pytest.mark.parametrize("page", [PAGE, PAGE.replace("\n", "\r\n"), f"\ufeff{PAGE}"])
def test_a_match_is_the_section_under_its_heading(page):
    put(page=page)
    first, second = page.index("# Time off"), page.index("Sick days")
    assert section("holidays", page) == ("Annual leave", page[first:second])
    assert section("timesheet", page) == ("Annual leave", page[first:second])
    assert section("supervisor", page) == ("Sick days", page[second:])
    assert matches("supervisor")[0].excerpt.snippet.endswith("Tell your supervisor.")


def test_the_values_of_front_matter_are_searched_but_never_shown():
    put(page=PAGE)
    assert matches("furlough")[0].excerpt.snippet.startswith("Time off")
    assert found("keywords") == []


def test_html_is_split_at_its_headings_and_keeps_its_offsets():
    page = "<h1>Bread</h1><p>Flour</p><H2 id=x>Caf&eacute; <b>hours</b></H2><p>Until noon</p>"
    put(page={"text": page, "markup": True})
    assert section("noon", page) == ("Café hours", page[page.index("<H2") :])


def test_a_long_section_is_fetched_in_parts_under_its_heading():
    text = "# Rules\n\n" + "Nothing of note.\n\n" * 900 + "The code is tangerine."
    put(page=text)
    heading, part = section("tangerine", text)
    assert heading == "Rules"
    assert part.endswith("tangerine.")
    assert len(part) < 4000
