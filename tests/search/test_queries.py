"""What a query finds, and in which order."""

import random

from mcp_resources import Child, ResourceHandler
from tests.support.catalogue import only, publish
from tests.support.sources import pdf
from tests.support.tools import caller, found, publish_many, search, upload

FILLER = "Nothing of note happened on that day. "


def test_each_field_is_searched():
    publish("a://name", name="walrus-notes", title="Other")
    publish("a://title", title="The Walrus")
    publish("a://description", description="About a walrus.")
    publish("a://tag", tags=["walrus"])
    publish("a://text", "I am the walrus")
    publish("a://template/{x}", "walrus {{ x }}")
    upload("a://file.txt", "A walrus, déjà vu".encode("utf-16"))
    upload("a://report", pdf(["Page one"], ["The walrus is on page two"]))
    publish("a://other", "A seal")
    names = ("name", "title", "description", "tag", "text", "template/{x}", "file.txt", "report")
    assert sorted(found("walrus")) == sorted(f"a://{name}" for name in names)


def test_words_match_whatever_their_case_accents_ending_or_script():
    cases = [
        ("Un café noir", ["CAFE", "cafe\u0301", "ｃａｆé"]),
        ("Unpaid invoices", ["invoice", "Invoicing"]),
        ("Die Straße nach Łódź", ["STRASSE", "lodz"]),
        ("東京タワーは日本の電波塔です", ["電波", "タワー", "塔", "ﾀﾜｰ"]),
        ("我们的退款政策很简单", ["退款", "退款政策"]),
        ("สวัสดีประเทศไทย", ["ประเทศ"]),
        ("Отчёт готов", ["ОТЧЕТ"]),
        ("हिन्दी भाषा", ["भाषा"]),
        ("call get_user_id() in v2.14", ["user", "get_user_id", "v2.14"]),
    ]
    publish_many((f"a://{n}", text, {}) for n, (text, _) in enumerate(cases))
    client = caller()
    for number, (text, asked) in enumerate(cases):
        for query in asked:
            assert [(r["id"], r["text"]) for r in search(query, client)] == [
                (f"a://{number}", text)
            ]


def test_no_query_is_a_syntax_error():
    publish("a://one", "near and or not")
    client, rng = caller(), random.Random(1)
    signs = [
        "'",
        '"',
        "\0",
        "*",
        "(",
        ")",
        ":",
        "^",
        "-",
        "&",
        "|",
        "!",
        "{",
        "\\",
        "%s",
        "😀",
        " ",
    ]
    noise = ["".join(rng.choices(signs[:-3] + signs[-2:], k=5)) for _ in range(10)]
    for query in ("", " ", *signs, *noise, "x" * 100_000):
        assert found(query, client) == []
        assert found(f"NEAR( {query}", client) == ["a://one"]
    assert found("AND OR NOT", client) == ["a://one"]


def test_a_title_comes_first_and_a_passing_mention_last():
    publish("a://1", FILLER * 20 + "refund")
    publish("a://2", FILLER * 20 + "refund " * 5)
    publish("a://3", description="How a refund is made")
    publish("a://4", title="Refund rules for the northern shops")
    publish("a://5", title="Refunds")
    *best, _, _, worst = found("refund")
    assert (best, worst) == (["a://5", "a://4"], "a://1")


def test_words_side_by_side_beat_words_apart():
    publish("a://apart", "leave it to the parental committee")
    publish("a://together", "the parental leave committee met it")
    assert found("parental leave") == ["a://together", "a://apart"]


def test_the_best_match_is_found_among_more_than_a_result_holds():
    publish_many((f"a://{n}", "a refund", {}) for n in range(30))
    publish("a://topic", "refund after refund")
    publish("a://title", title="Refunds")
    assert found("refund")[:2] == ["a://title", "a://topic"]


def test_no_crowd_of_weaker_matches_hides_a_title_or_a_name():
    text = "rules rules travel travel form form"
    publish_many((f"a://{n}", text, {"title": f"Refund rules {n}"}) for n in range(30))
    publish_many(
        [
            ("a://title", "", {"title": "The refunds"}),
            ("a://name", "", {"name": "hr/refund-rules.md", "title": "Money back"}),
            ("a://part-of-name", "", {"name": "travel-desk", "title": "Trips"}),
            ("a://part-in-title", "a form", {"title": "On travel"}),
        ]
    )
    assert found("refund")[0] == "a://title"
    assert found("refund rules")[0] == "a://name"
    assert found("travel")[0] == "a://part-in-title"
    assert found("travel form")[0] == "a://part-in-title"


def test_a_long_text_is_one_result_with_the_place_of_its_section():
    publish("a://long", FILLER * 2000 + "The launch code is tangerine. " + FILLER * 2000)
    publish("a://short", FILLER)
    (result,) = search("tangerines")
    assert "launch code is tangerine" in result["text"]
    assert len(result["text"]) < 250
    place = {key: result[key] for key in ("id", "offset", "length")}
    section = caller().call_tool("fetch", **place)["structuredContent"]["text"]
    assert result["text"].strip("…") in section
    assert len(section) == result["length"] < 4000
    assert sorted(found("happened")) == ["a://long", "a://short"]


def test_a_snippet_is_cut_around_a_word_inside_unspaced_text():
    publish("a://long", "これは長い文章です。" * 200 + "返金の条件" + "これは長い文章です。" * 200)
    assert "返金" in search("返金")[0]["text"]


def test_markup_is_not_searched():
    page = '<STYLE>.walrus {}</style><p class="walrus">A seal</p><script>1 < walrus</script>'
    publish("a://page.html", page)
    publish("a://menu.html", "<p>Caf&eacute; cr&#232;me&nbsp;noir</p>")
    assert found("CAFE") == found("creme") == ["a://menu.html"]
    assert found("walrus") == []
    assert search("seal")[0]["text"].strip("…") == "A seal"


def test_a_child_is_found_by_its_name_unless_another_entry_wins_it(types):
    @types("shelf")
    class Shelf(ResourceHandler):
        def read(self, ctx):
            return "content"

        def list(self, ctx):
            names = ("budget-2024.md", "budget-secret.md", "menu.md", "z/Budget.md")
            return [Child(ctx.expand(path=name), name) for name in names]

    publish("files://{+path}", type="shelf")
    publish("files://budget-secret.md", access=only("board"))
    assert found("budgets") == ["files://z/Budget.md", "files://budget-2024.md"]
    assert found("secret budget 2024") == ["files://budget-2024.md", "files://z/Budget.md"]
