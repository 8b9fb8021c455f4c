"""A text file reads rightly or not at all, however it is served."""

import io

import pytest
from django.core import checks
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from mcp_resources.core import encodings, media
from mcp_resources.core.exceptions import AmbiguousEncoding
from mcp_resources.models import DataSource, Entry
from tests.api.conftest import Api
from tests.support import bundles, catalogue, sources
from tests.support.admin_forms import url
from tests.support.tools import caller, found, reindex, upload

TEA = "Tea,£5"
AMBIGUOUS = TEA.encode("cp1252")
RUSSIAN = "Это руководство описывает правила отпуска."
LOG = "\x1b[31mERROR\x1b(B\x1b[m disk\n" * 5


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name\nSøren\n", "cp1252"),
        ("£38", "cp1252"),
        ("It is 21°C today.\n", "cp1252"),
        ("Choose one of these for the past seven days, or the password change ½", "cp1252"),
        *((RUSSIAN, encoding) for encoding in ("cp1251", "koi8-r", "cp866")),
        ("Pracownik ma prawo do urlopu, który może wykorzystać w ciągu roku.", "iso8859-2"),
        ("従業員は毎年二十日の有給休暇があります。", "cp932"),
        ('<meta charset="iso-8859-1">£ “', "cp1252"),
        (LOG, "ascii"),
        ("1 +AGE- 2", "ascii"),
        ("", "ascii"),
    ],
)
def test_text_that_shows_its_encoding_needs_no_name(text, encoding):
    assert encodings.decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", [TEA, "µg/m³,°C\n5,3\n", "ÅÄÖ"])
def test_a_weak_guess_is_refused_until_the_encoding_is_named(text):
    data = text.encode("cp1252")
    with pytest.raises(AmbiguousEncoding, match="TEXT_ENCODINGS"):
        encodings.decode(data)
    assert encodings.decode(data, "Windows-1252") == encodings.decode(data, "latin1") == text
    assert encodings.decode(data, listed=["cp1252"]) == text


def test_unicode_wins_and_then_a_charset_a_declaration_and_the_list():
    for unicode in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        assert encodings.decode(TEA.encode(unicode), "cp1251", ["cp1250"]) == TEA
    page = '<meta charset="windows-1251">Да'
    assert encodings.decode(page.encode("cp1251"), listed=["cp1252"]) == page
    assert encodings.decode(page.encode("koi8-r"), "koi8-r", ["cp1252"]) == page


def test_of_several_listed_encodings_the_likely_one_is_taken():
    assert encodings.decode(RUSSIAN.encode("cp1251"), listed=["cp1252", "cp1251"]) == RUSSIAN
    with pytest.raises(AmbiguousEncoding):
        encodings.decode("£38".encode("cp1252"), listed=["cp1250", "cp1251"])


def test_a_file_that_is_not_in_its_named_encoding_says_so():
    with pytest.raises(AmbiguousEncoding, match="not valid text in the encoding cp1252"):
        encodings.decode(b"caf\x81", "cp1252")


@pytest.mark.django_db
def test_an_unknown_encoding_is_refused(configure):
    with pytest.raises(ValidationError, match='no encoding "rot13"'):
        bundles.draft({"a.txt": "a"}, encoding="rot13")
    with pytest.raises(ValidationError, match='no encoding "ansi"'):
        sources.source("papers", encoding="ansi")
    configure(TEXT_ENCODINGS=["western"])
    assert any('no encoding "western"' in each.msg for each in checks.run_checks())


@pytest.fixture(params=["upload", "directory", "bundle"])
def serve(request, transactional_db, tmp_path, configure):
    def serve(data, encoding="", name="tea.csv", **settings):
        configure(DIRECTORY_ROOTS=[str(tmp_path)], **settings)
        if request.param == "upload":
            mime_type = f'text/csv; Charset="{encoding}"' if encoding else None
            entry = upload(f"docs://{name}", data, mimeType=mime_type)
        elif request.param == "bundle":
            entry = bundles.publish({name: data}, "docs://{+path}", encoding=encoding)
        else:
            (tmp_path / name).write_bytes(data)
            config = {"path": ".", "encoding": encoding}
            entry = catalogue.publish("docs://{+path}", type="directory", config=config)
        reindex()
        return entry

    return serve


def test_an_ambiguous_file_is_bytes_until_its_encoding_is_named(serve, admin_client):
    entry = serve(AMBIGUOUS)
    assert caller().read("docs://tea.csv") == AMBIGUOUS
    result = caller().call_tool("fetch", id="docs://tea.csv")
    assert result["isError"]
    assert "encoding is ambiguous" in result["content"][0]["text"]
    assert "is ambiguous" in admin_client.get(url(entry, "preview") + "?var-path=tea.csv").text
    serve(AMBIGUOUS, "windows-1252")
    assert caller().read("docs://tea.csv") == TEA


def test_listing_an_encoding_has_files_indexed_again(serve, configure, tmp_path):
    serve("Kettle,£5".encode("cp1252") + b"\xb5\xb3\xb0")
    assert found("kettle") == []
    configure(DIRECTORY_ROOTS=[str(tmp_path)], TEXT_ENCODINGS=["cp1252"])
    reindex()
    assert found("kettle") == ["docs://tea.csv"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_download_is_the_original_file(serve, admin_client, encoding):
    entry = serve(TEA.encode(encoding), TEXT_ENCODINGS=["cp1252"])
    assert caller().read("docs://tea.csv") == TEA
    cited = caller().call_tool("fetch", id="docs://tea.csv")["structuredContent"]["url"]
    for address in (url(entry, "download") + "?var-path=tea.csv", cited + "&download"):
        assert admin_client.get(address).content == TEA.encode(encoding)


@pytest.mark.parametrize("name", ["build.log", "README", "setup.INI"])
def test_logs_with_colour_codes_and_their_like_are_text(serve, name):
    serve(LOG.encode(), name=name)
    assert caller().read(f"docs://{name}") == LOG
    assert found("error") == [f"docs://{name}"]


@pytest.mark.django_db(transaction=True)
class TestDataSources:
    def test_a_document_fails_until_the_source_names_its_encoding(self, admin_user):
        source = sources.source("papers", {"tea.csv": AMBIGUOUS, "leave.txt": RUSSIAN})
        assert "name its encoding" in source.documents.get(name="tea.csv").error
        api = Api(catalogue.token("admin", scopes=["catalogue:manage"]))
        for encoding, text in (("cp1250", "Tea,Ł5"), ("cp1252", TEA)):
            api("PATCH", f"datasources/{source.pk}/", {"encoding": encoding})
            sources.index(source)
            assert caller().read(sources.document_uri(source.pk, "tea.csv")) == text
        assert caller().read(sources.document_uri(source.pk, "leave.txt")) == RUSSIAN

    def test_a_followed_folders_encoding_applies(self, tmp_path, configure):
        configure(DIRECTORY_ROOTS=[str(tmp_path)])
        (tmp_path / "tea.csv").write_bytes(AMBIGUOUS)
        for encoding, text in (("cp1250", "Tea,Ł5"), ("cp1252", TEA)):
            config = {"path": ".", "encoding": encoding}
            catalogue.publish("docs://{+path}", type="directory", config=config)
            source = sources.source("papers", follows="docs://{+path}")
            assert caller().read(sources.document_uri(source.pk, "tea.csv")) == text

    def test_the_command_takes_an_encoding(self, tmp_path):
        (tmp_path / "tea.csv").write_bytes(AMBIGUOUS)
        quiet = {"verbosity": 0, "stderr": (errors := io.StringIO())}
        with pytest.raises(CommandError):
            call_command("mcp_index", "papers", tmp_path, **quiet)
        assert "tea.csv: The file's encoding is ambiguous" in errors.getvalue()
        for encoding, text in (("cp1250", "Tea,Ł5"), ("cp1252", TEA)):
            call_command("mcp_index", "papers", tmp_path, encoding=encoding, **quiet)
            assert (
                caller().read(sources.document_uri(DataSource.objects.get().pk, "tea.csv")) == text
            )


@pytest.mark.django_db
@pytest.mark.parametrize("options", [[], ["--bundle"]])
def test_the_importer_names_an_ambiguous_file(tmp_path, options):
    (tmp_path / "tea.csv").write_bytes(AMBIGUOUS)
    (tmp_path / "leave.txt").write_bytes(RUSSIAN.encode("cp1251"))
    out = io.StringIO()
    call_command("mcp_import", str(tmp_path), "--uri-prefix", "docs://", *options, stdout=out)
    assert "tea.csv is served as bytes. The file's encoding is ambiguous" in out.getvalue()
    assert "leave.txt" not in out.getvalue()


@pytest.mark.django_db
def test_an_ambiguous_catalogue_file_is_refused(tmp_path):
    text = '{"resources": [{"uri": "a://b", "name": "ÅÄÖ µ³°£", "type": "text"}]}'
    (tmp_path / "a.json").write_bytes(text.encode("cp1252") + b"\x81")
    with pytest.raises(CommandError, match="Save it as UTF-8"):
        call_command("mcp_import", str(tmp_path / "a.json"))
    assert not Entry.objects.exists()


def test_binary_bytes_do_not_inherit_a_text_type():
    assert media.identify(bytes(range(256)), "chosen", "text/plain") == "application/octet-stream"
    assert media.identify(AMBIGUOUS, "chosen", "text/csv") == "text/csv"


@pytest.mark.django_db(transaction=True)
def test_a_notebook_is_fetched_as_its_cells_and_not_its_source():
    upload("docs://a.ipynb", b'{"cells": [{"cell_type": "markdown", "source": ["Kettle"]}]}')
    fetched = caller().call_tool("fetch", id="docs://a.ipynb")["structuredContent"]["text"]
    assert fetched.strip() == "Kettle"
