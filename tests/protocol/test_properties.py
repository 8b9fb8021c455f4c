"""Seeded property tests of the parsers and the matcher."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_resources.protocol import cursors, jsonrpc, templates, uris
from mcp_resources.protocol.errors import RpcError
from mcp_resources.protocol.templates import Template
from tests.support.properties import seeded

awkward = st.lists(
    st.sampled_from([*"aZ09%/.?#&=+ :é{}\\,;", "%2F", "%2e", "%25", "%C3", "//", "..", "😀"])
).map("".join)
values = st.one_of(awkward, st.text()).filter(bool)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["2.0", "ping", "[{"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["jsonrpc", "id", "method", "params", "result"]), inner)
    ),
    max_leaves=12,
)


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@seeded
@given(
    st.sampled_from(
        ["d://{a}/x/{b}", "d://é/{a}/{+b}", "D://{+a}{?b}", "d://q{?a,b}", "d:{a}{/b}"]
    ),
    values,
    values,
)
def test_an_expanded_uri_is_normal_and_matches_back(text, a, b):
    template = Template(text)
    uri = template.expand({"a": a, "b": b})
    assert uris.normalise(uris.check(uri)) == uri
    assert template.match(uri) == {"a": a, "b": b}


@seeded
@given(values)
def test_normalising_twice_changes_nothing(rest):
    once = uris.normalise("Docs://" + rest)
    assert uris.normalise(once) == uris.check(once)


@seeded
@given(st.lists(st.sampled_from([*"a/{}+?,*.:%#;& é", "{x}", "{+y}", "{/z}", "{?q}", "%26"])))
def test_any_template_is_usable_or_refused_with_a_value_error(parts):
    with suppress(ValueError):
        template = Template("d://" + "".join(parts))
        assert Template(template.text) == template
        assert template.folded().variables == template.variables


@settings(seeded, max_examples=400)
@given(
    st.lists(
        st.sampled_from(
            [*"/a{} ", "{x}", "{+y}", "{#f}", "{/z*}", "{.e}", "{;m,n}", "{?q}", "{?r}"]
        )
        | st.sampled_from(["{&s}", "{t*}", "{u:3}", "{}", "{é}", "{+v,w}", "{a.b}"]),
        max_size=4,
    ).filter(lambda parts: any("{" in part for part in parts))
)
def test_the_check_at_start_up_refuses_what_the_matcher_does(parts):
    accepted = []
    for check in (templates.check, Template):
        with suppress(ValueError):
            check("d://" + "".join(parts))
            accepted.append(check)
    assert len(accepted) != 1


@seeded
@given(documents, st.integers(1, 4))
def test_any_json_is_a_message_or_refused_and_depth_is_exact(document, limit):
    try:
        parsed = jsonrpc.parse(json.dumps(document).encode(), limit)
    except RpcError:
        assert depth(document) > limit
        return
    assert depth(document) <= limit
    with suppress(jsonrpc.Malformed):
        assert jsonrpc.check(parsed)["jsonrpc"] == "2.0"


@seeded
@given(values, st.text(min_size=1))
def test_a_cursor_holds_its_place_and_no_other_text_is_one(place, other):
    assert cursors.decode("list", cursors.encode("list", place)) == place
    with suppress(RpcError):
        assert cursors.encode("list", cursors.decode("list", other)) == other
