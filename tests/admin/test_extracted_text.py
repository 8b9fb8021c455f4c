"""The operator sees what was read of a document, and what was not."""

import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from mcp_resources.models import Entry
from tests.api.conftest import Api
from tests.support import catalogue, sources
from tests.support.admin_forms import ROOT, file, messages, press, send, url
from tests.support.tools import caller, upload

pytestmark = pytest.mark.django_db(transaction=True)

TEA = "Tea,£5"


@pytest.fixture(autouse=True)
def _read_here(monkeypatch):
    sources.read_here(monkeypatch)


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["<b>Shown</b>"])
    (hidden := book.create_sheet("Pay")).append(["Narwhal"])
    hidden.sheet_state = "hidden"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def partly_readable():
    return (
        b"Subject: Gravel\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=x\n\n"
        b"--x\n\nIt comes on Monday.\n--x\nContent-Type: application/pdf\n"
        b"Content-Disposition: attachment; filename=bill.pdf\n\n%PDF-broken\n--x--\n"
    )


@pytest.fixture(params=["data source", "upload"])
def page_of(request, admin_client):
    def page_of(name, data):
        if request.param == "upload":
            return admin_client.get(url(upload(f"files://{name}", data), "text")).text
        source = sources.source("papers", {name: data})
        listing = f"{ROOT}datasource/{source.pk}/documents/"
        address = f"{listing}{source.documents.get().pk}/"
        assert address in admin_client.get(listing).text
        return admin_client.get(address).text

    return page_of


def test_a_documents_page_has_its_text_and_names_what_is_hidden(page_of):
    page = page_of("stock.xlsx", workbook())
    assert "Shown" in page
    assert "1 hidden sheet" in page
    assert "<b>Shown" not in page
    assert "Narwhal" not in page


def test_a_documents_page_names_the_parts_that_were_not_read(page_of):
    warnings, _, text = page_of("mail.eml", partly_readable()).partition("Extracted text")
    assert "bill.pdf" in warnings.partition("Parts that could not be read")[2]
    assert "It comes on Monday." in text


def test_a_documents_page_says_why_it_has_no_text(page_of):
    assert "encoding is ambiguous" in page_of("tea.csv", TEA.encode("cp1252"))


def test_a_document_is_shown_only_under_its_own_source_to_those_who_may_view_it(operator):
    document = sources.source("papers", {"a.txt": "Secret"}).documents.get()
    other, viewer = sources.source("other"), operator("view_datasource", name="viewer")
    page = ROOT + "datasource/{}/documents/{}/"
    assert "Secret" in viewer.get(page.format(document.source_id, document.pk)).text
    assert viewer.get(page.format(other.pk, document.pk)).status_code == 404
    assert operator().get(page.format(document.source_id, document.pk)).status_code == 403


def test_uploading_warns_of_what_is_hidden_in_the_original(admin_client):
    chosen = SimpleUploadedFile("stock.xlsx", workbook())
    response = send(admin_client, ROOT + "resource/upload/", uploads=chosen, _publish="1")
    assert any("hidden content: 1 hidden sheet" in each for each in messages(response))
    admin_client.get(response.url)
    assert "hidden content: 1 hidden sheet" in admin_client.get(url(Entry.objects.get())).text


def test_the_upload_form_can_name_the_encoding_of_its_text_files(admin_client):
    chosen = [
        SimpleUploadedFile("tea.csv", TEA.encode("cp1252")),
        SimpleUploadedFile("dot.png", sources.png()),
    ]
    values = {"uploads": chosen, "encoding": "windows-1252", "_publish": "1"}
    assert send(admin_client, ROOT + "resource/upload/", values).url == ROOT + "resource/"
    assert caller().read("files://tea.csv") == TEA
    assert caller().resources()["files://dot.png"]["mimeType"] == "image/png"


def test_a_site_that_lists_one_encoding_is_never_asked(admin_client, configure):
    configure(TEXT_ENCODINGS=["cp1252"])
    chosen = SimpleUploadedFile("tea.csv", TEA.encode("cp1252"))
    assert send(admin_client, ROOT + "resource/upload/", uploads=chosen).url == ROOT + "resource/"
    assert "reads rightly" not in admin_client.get(url(Entry.objects.get())).text


def test_the_entry_form_stays_open_to_ask(admin_client):
    values = {"address": "files://tea", "name": "tea", "type": "upload", "_save": "1"}
    values["config-upload-blob"] = SimpleUploadedFile("tea.csv", TEA.encode("cp1252"))
    response = send(admin_client, ROOT + "resource/add/", values)
    assert response.url == url(Entry.objects.get())
    send(admin_client, response.url, encoding="windows-1252", _publish="1")
    assert caller().read("files://tea") == TEA


def test_an_answer_does_not_apply_to_a_file_that_replaces_the_one_asked_about(admin_client):
    entry = upload("files://tea", TEA.encode("cp1252"), mimeType="text/csv")
    values = {"config-upload-blob": SimpleUploadedFile("dot.png", sources.png()), "_publish": "1"}
    send(admin_client, url(entry), values, encoding="windows-1252")
    assert caller().resources()["files://tea"]["mimeType"] == "image/png"


def test_the_upload_form_asks_with_a_preview(page):
    page.goto(ROOT + "resource/upload/")
    page.get_by_label("Files").set_input_files(file("tea.csv", TEA.encode("cp1252")))
    press(page, "Save and publish")
    assert caller().read("files://tea.csv") == TEA.encode("cp1252")
    assert page.get_by_label("Tea,Ł5 · Central European (windows-1250)").is_visible()
    page.get_by_label("Tea,£5 · Western European (windows-1252)").check()
    press(page, "Save and publish")
    assert caller().read("files://tea.csv") == TEA
    assert page.get_by_text("reads rightly").count() == 0


@pytest.fixture
def folder(tmp_path, configure):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    for name in ("README", "build.log", "setup.ini", "film.mov", "~$plan.docx"):
        (tmp_path / name).write_text("Some words.")
    return tmp_path


def test_a_followed_folders_skipped_files_are_listed_with_the_reason(folder, admin_client):
    catalogue.publish("docs://{+path}", type="directory", config={"path": "."})
    source = sources.source("papers", follows="docs://{+path}")
    assert {each.name for each in source.documents.all()} == {"README", "build.log", "setup.ini"}
    for name in ("documents", "skipped"):
        page = admin_client.get(f"{ROOT}datasource/{source.pk}/{name}/").text
        assert "no known format (.mov)" in page
        assert "lock file" in page
    (folder / "film.mov").unlink()
    sources.sync(source)
    api = Api(catalogue.token("admin", scopes=["catalogue:manage"]))
    listed = api("GET", f"datasources/{source.pk}/skipped/")
    assert [each["name"] for each in listed["results"]] == ["~$plan.docx"]


def test_the_command_lists_skipped_files_with_the_reason(folder):
    (folder / ".git").mkdir()
    call_command("mcp_index", "papers", folder, stdout=(out := io.StringIO()), stderr=out)
    assert "3 indexed" in out.getvalue()
    for line in ("film.mov: Skipped. It is of no known", ".git: Skipped", "plan.docx: Skipped"):
        assert line in out.getvalue()
