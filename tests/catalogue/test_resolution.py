"""Which entry a URI reaches."""

import pytest

from tests.support.catalogue import only, publish, retire, token


@pytest.mark.parametrize(
    ("template", "text", "reads"),
    [
        (
            "notes://{n}",
            "{{ n }}",
            {
                "notes://a%20b+c": "a b+c",
                "notes://a%2520b": "a%20b",
                "notes://é": "é",
                "notes://{{ n }}": "{{ n }}",
                "notes://x/y.md": None,
                "notes://": None,
                "notes://a%00b": None,
                "notes://%FF": None,
            },
        ),
        ("files://{+p}", "{{p}}", {"files://x/y.md": "x/y.md", "FILES://X": "X"}),
        (
            "shop://items{?page,limit}",
            "{{ page }}/{{ limit }}/{{ other }}",
            {"shop://items": "//{{ other }}", "shop://items?limit=5&page=2": "2/5/{{ other }}"},
        ),
        ("api://v1.0/{id}", "{{ id }}", {"api://v1.0/7": "7", "api://v1x0/7": None}),
        ("k://{kind}{/ns}", "{{kind}} {{ns}}", {"k://pods": "pods ", "k://pods/a": "pods a"}),
        ("CAFE://{x}", "{{ x }}", {"cafe://1": "1"}),
        ("docs://é/{x}", "{{ x }}", {"docs://%C3%A9/1": "1", "docs://%c3%a9/2": "2"}),
    ],
)
def test_a_template_gives_its_variables_decoded_once(dial, template, text, reads):
    publish(template, text)
    client = dial()
    assert {uri: client.text(uri) if client.finds(uri) else None for uri in reads} == reads


def test_a_uri_is_found_however_it_is_spelled_and_echoed_as_asked(dial):
    publish("docs://sé")
    client = dial()
    for uri in ("DOCS://sé", "docs://%73%C3%A9", "docs://s%c3%a9"):
        assert client.read(uri)["uri"] == uri
    assert not client.finds("docs://Sé")


def test_an_exact_uri_wins_and_then_the_most_literal_text(dial):
    for address in ("d://{+any}", "d://hr/{name}", "d://{team}/pay.md", "d://hr/a", "d://{one}"):
        publish(address, address)
    client = dial()
    assert [client.text(uri) for uri in ("d://hr/a", "d://hr/b", "d://hr/pay.md", "d://x")] == [
        "d://hr/a",
        "d://hr/{name}",
        "d://{team}/pay.md",
        "d://{one}",
    ]


@pytest.mark.parametrize(
    ("hidden", "spellings"),
    [
        (
            "docs://hr/pay.md",
            [
                *("docs://hr/pay.md", "docs://hr/%70ay.md", "docs://hr%2Fpay.md"),
                *("docs://hr//pay.md", "docs://x/../hr/pay.md", "docs://hr/%2E/pay.md"),
                *("docs://hr/pay.md/", "docs:///hr/pay.md", "docs://hr%5Cpay.md"),
                *("docs://hr/pay.md?", "docs://hr/pay.md?junk=1", "docs://hr/pay.md#top"),
            ],
        ),
        ("docs://Q&A.md", ["docs://Q%26A.md"]),
        ("docs://Q%26A.md", ["docs://Q&A.md"]),
        ("docs://hr/{+rest}", ["docs://hr/a/b", "docs://hr%2Fa", "docs://./hr/a"]),
        ("docs://R%26D/{+rest}", ["docs://R&D/plan"]),
        ("docs://hr?page=1", ["docs://hr?page=1&junk=2"]),
    ],
)
@pytest.mark.parametrize("how", ["restricted", "retired"])
def test_no_spelling_of_a_hidden_uri_falls_through_to_a_wider_template(
    dial, hidden, spellings, how
):
    publish("docs://{+path}{?page}")
    publish(hidden, access=only("hr") if how == "restricted" else None)
    if how == "retired":
        retire(hidden)
    client = dial()
    assert client.finds("docs://open.md")
    assert [uri for uri in spellings if client.finds(uri)] == []


def test_completion_leaves_out_what_another_entry_wins(dial):
    choices = {"team": ["hr", "sales"], "name": ["pay", "plan"]}
    publish("docs://{team}/{name}", config={"text": "", "choices": choices})
    publish("docs://sales/pay", access=only("hr"))
    publish("docs://hr/{name}", access=only("hr"))
    client = dial()
    assert client.complete("docs://{team}/{name}", "team") == ["sales"]
    assert client.complete("docs://{team}/{name}", "name", team="sales") == ["plan"]
    assert dial(token("insider", groups=["hr"])).complete("docs://hr/{name}", "name") == []
