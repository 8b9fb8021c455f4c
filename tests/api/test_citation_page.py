"""The page that a tool's result cites."""

import html
import json

import pytest
from playwright.sync_api import expect

from tests.support.catalogue import only, publish, retire, user
from tests.support.sources import figure_uris, pdf, png, source
from tests.support.tools import upload

pytestmark = pytest.mark.django_db

SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"


@pytest.fixture
def get(client):
    return lambda uri, **more: client.get("/mcp-document/", {"id": uri, **more})


@pytest.fixture
def _signed_in(client):
    client.force_login(user(permissions=["connect"], groups=["staff"]))


def test_a_visitor_is_sent_to_sign_in_whether_or_not_the_document_exists(get, settings):
    settings.LOGIN_URL = "/sign-in/"
    publish("a://open", access={"visibility": "public"})
    for name in ("open", "absent"):
        assert (
            get(f"a://{name}").url == f"/sign-in/?next=/mcp-document/%3Fid%3Da%253A%252F%252F{name}"
        )


def test_anonymous_callers_see_public_entries_where_the_site_allows_them(get, configure):
    configure(ALLOW_ANONYMOUS=True)
    publish("a://open", access={"visibility": "public"})
    publish("a://closed")
    assert [get(f"a://{name}").status_code for name in ("open", "closed", "absent")] == [
        200,
        302,
        302,
    ]


def test_an_account_needs_the_permission_to_connect(get, client):
    publish("a://doc", "secret")
    client.force_login(user())
    response = get("a://doc")
    assert response.status_code == 403
    assert "mcp_resources.connect" in response.text
    assert "secret" not in response.text


@pytest.mark.usefixtures("_signed_in")
def test_the_page_follows_the_access_rule_and_its_changes(get):
    publish("a://{+path}", "wide")
    publish("a://ours", "for the staff", access=only("staff"))
    publish("a://hr/theirs", access=only("board"))
    publish("a://scoped", access=only("staff", scopes=["finance"]))
    response = get("a://ours")
    assert "for the staff" in response.text
    assert "no-store" in response["Cache-Control"]
    retire("a://ours")
    absent = get("b://absent")
    for uri in ("a://ours", "a://hr/theirs", "a://hr%2Ftheirs", "a://scoped", "", "\0"):
        assert (get(uri).status_code, get(uri).text) == (404, absent.text)
    assert get("a://hr/theirs", download="").status_code == 404


@pytest.mark.usefixtures("_signed_in")
def test_a_pdf_is_shown_as_text_and_downloads_as_it_is(get):
    upload("a://q%201.pdf", data := pdf(["Quarterly figures"]))
    assert "Quarterly figures" in get("a://q%201.pdf").text
    response = get("a://q%201.pdf", download="")
    assert response.content == data
    assert response["Content-Disposition"] == 'attachment; filename="q 1.pdf"'


@pytest.mark.usefixtures("_signed_in")
def test_the_page_goes_with_the_tools(get, configure):
    configure(BUILT_IN_TOOLS=False)
    publish("a://doc")
    assert get("a://doc").status_code == 404


@pytest.mark.django_db(transaction=True)
def test_a_browser_shows_a_cited_document_and_runs_none_of_it(browse, dial):
    publish("a://page.html", f"apple {html.escape(SCRIPT)}{SCRIPT}", title=f"Apple {SCRIPT}")
    bees = source("bees", {"hive.png": png()})
    client, page = dial(), browse(user(permissions=["connect"]))

    def visit(uri):
        result = client.call("tools/call", name="fetch", arguments={"id": uri})
        page.goto(json.loads(result["content"][0]["text"])["url"])

    visit("a://page.html")
    expect(page.locator("main")).to_have_text(f"apple {SCRIPT}")
    assert page.title() == f"Apple {SCRIPT}"
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "page.html"

    visit(*figure_uris(bees).values())
    expect(page.locator("img")).to_have_js_property("naturalWidth", 120)
