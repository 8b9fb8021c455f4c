"""Getting a commit's files from a real git server."""

import random
import ssl
import zlib

import asyncssh
import pytest
from django.core.exceptions import ValidationError

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.core.exceptions import ReadError
from mcp_resources.testing import HandlerContract
from mcp_resources.types.git import packs
from tests.support import catalogue
from tests.support.file_servers import certificate
from tests.support.git_servers import NAME, TOKEN, over_http, over_ssh
from tests.support.web import Reply, web_server
from tests.types.git.conftest import ADDRESS, report, served, sync

pytestmark = pytest.mark.django_db

PNG = b"\x89PNG\r\n\x1a\n\0\0\xff"
NOISE = random.Random(1).randbytes(100_000).hex()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"


def connect(**fields):
    return connections.save({"name": "origin", **fields}, user=SYSTEM)


class TestContract(HandlerContract):
    type, address = "git", ADDRESS
    contents = {"book://a.md": "# Café", "book://art/My%20logo.png": PNG}
    missing = ["book://none.md", "book://art", "book://.env", "book://x.key", "book://top.md"]
    listed = list(contents)
    completions = {("path", "a"): ["a.md", "art/"]}

    @pytest.fixture(autouse=True)
    def _repository(self, repository, web):
        files = {"a.md": "# Café", "art/My logo.png": PNG, ".env": "x", "x.key": "x"}
        repository.commit({f"docs/{path}": data for path, data in files.items()} | {"top.md": ""})
        self.config = {"url": f"{web.url}/{NAME}", "path": "docs", "exclude": ["*.key"]}
        faults = [
            *({"url": url} for url in (NAME, "file:///srv/a.git", "git@127.0.0.1:a.git", web.url)),
            {"url": f"http://me:secret@127.0.0.1:{web.port}/{NAME}"},
            *({"ref": "none"}, {"path": "none"}, {"path": "top.md"}, {"include": ["*.pdf"]}),
            *({"onNewCommit": "merge"}, {"connection": "none"}, {"files": {"a.md": "QQ=="}}),
        ]
        self.bad_configs = [{}, *(self.config | each for each in faults)]


def test_ssh_needs_the_confirmed_host_key_and_the_deploy_key(repository, follow):
    repository.commit({"a.md": "one"})
    other = asyncssh.generate_private_key("ssh-ed25519")
    with over_ssh(repository) as fields:
        connection = connect(**fields)
        assert connections.test(connection, user=SYSTEM).ok
        with pytest.raises(ValidationError, match="no git repository there"):
            follow(connection="origin", url="it's not here!.git")
        follow(connection="origin", url=NAME)
        repository.commit({"a.md": "two"})
        assert (sync(), served()) == ("published", {"a.md": "two"})
        repository.commit({"a.md": "three"})
        for change, failure in (
            ({"hostKey": other.export_public_key().decode()}, "host key has changed"),
            ({"secret": other.export_private_key().decode()}, "refused the user name"),
        ):
            connections.save({"name": "origin", **fields, **change}, connection, user=SYSTEM)
            assert (sync(), failure in report().failure) == ("failed", True)
    assert served() == {"a.md": "two"}


def test_https_uses_only_the_connections_certificate_and_token(repository, follow):
    repository.commit({"a.md": "one"})
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with certificate() as (path, pem):
        tls.load_cert_chain(path)
    with over_http(repository, private=True, tls=tls) as server:
        with pytest.raises(ValidationError, match="certificate is not trusted"):
            follow(url=f"{server.url}/{NAME}")
        place = {"scheme": "https", "host": "127.0.0.1", "port": server.port, "path": "team"}
        connection = connect(**place, caCertificate=pem)
        with pytest.raises(ValidationError, match="401 Unauthorized"):
            follow(connection="origin", url="docs.git")
        signed = {"auth": "password", "username": "reader", "secret": TOKEN, "caCertificate": pem}
        connections.save({"name": "origin", **place, **signed}, connection, user=SYSTEM)
        follow(connection="origin", url="docs.git")
    assert served() == {"a.md": "one"}


def test_a_redirect_to_another_server_is_followed_without_the_token(repository, web, follow):
    repository.commit({"a.md": "one"})
    moved = f"{web.url}/{NAME}/info/refs?service=git-upload-pack"
    with web_server({"*": Reply(b"", {"Location": moved}, 301)}) as old:
        connect(scheme="http", host="127.0.0.1", port=old.port, auth="bearer", secret=TOKEN)
        follow(connection="origin", url="old.git")
    assert served() == {"a.md": "one"}
    assert ["authorization" in seen.headers for seen in old.seen + web.seen] == [True, False, False]


def test_a_private_host_is_not_contacted_unless_it_is_allowed(web, follow, configure):
    configure(PRIVATE_HOSTS=[])
    with pytest.raises(ValidationError, match="private address"):
        follow()
    assert web.seen == []


def test_a_branch_or_a_tag_is_followed(repository, follow):
    repository.commit({"a.md": "main"})
    tagged = repository.commit({"a.md": "next"}, branch="next")
    repository.git("tag", "-a", "-m", "First", "v1", "next")
    repository.commit({"a.md": "later"}, branch="next")
    for ref, text in (("", "main"), ("next", "later"), ("v1", "next")):
        follow(ref=ref)
        assert served() == {"a.md": text}
    assert (sync(), report().commit) == ("unchanged", tagged)


@pytest.mark.parametrize("filters", [False, True])
def test_neither_history_nor_stored_files_are_fetched(repository, web, follow, filters):
    if filters:
        repository.allow_filters()
    repository.commit({"gone.txt": NOISE[::-1], "big.txt": NOISE})
    repository.commit({"gone.txt": None, "a.md": "one"})
    follow()
    assert sum(web.sent) < 150_000
    web.sent.clear()
    assert (sync(), web.sent) == ("unchanged", [])
    repository.commit({"a.md": "two", "big.txt": None, "in/big.txt": NOISE})
    assert sync() == "published"
    assert sum(web.sent) < 2000
    repository.commit({"in/big.txt": NOISE + "more"})
    assert (sync(), served()) == ("published", {"a.md": "two", "in/big.txt": NOISE + "more"})


def test_files_outside_the_folder_stay_on_a_server_that_has_filters(repository, web, follow):
    repository.allow_filters()
    repository.commit({"big.txt": NOISE, "docs/a.md": "one"})
    follow(path="docs")
    assert (served(), sum(web.sent) < 2000) == ({"a.md": "one"}, True)


@pytest.mark.parametrize("filters", [False, True])
def test_what_moves_in_from_outside_the_folder_is_fetched(repository, follow, filters):
    if filters:
        repository.allow_filters()
    repository.commit({"docs/a.md": "A", "b.md": "B", "other/c.md": "C"})
    follow(path="docs")
    repository.commit({"docs/b.md": "B"})
    assert (sync(), served()) == ("published", {"a.md": "A", "b.md": "B"})
    repository.commit({"docs/other/c.md": "C"})
    assert (sync(), served()["other/c.md"]) == ("published", "C")


def test_links_submodules_and_lfs_pointers_are_reported_and_not_served(repository, follow):
    odd = {"link": ("120000", "a.md"), "module": ("160000", "1" * 40), "film.mp4": POINTER}
    repository.commit({"a.md": "one", "run.sh": ("100755", "exit"), b"caf\xe9": "x", **odd})
    follow()
    repository.commit({"a.md": "two"})
    assert (sync(), served()) == ("published", {"a.md": "two", "run.sh": "exit"})
    reasons = {path: reason.split(",")[0] for path, reason in report().skipped.items()}
    assert reasons == {
        "caf\ufffd": "a name that is not UTF-8",
        "film.mp4": "a Git LFS pointer",
        "link": "a link",
        "module": "a submodule",
    }


@pytest.mark.parametrize(
    ("limit", "failure"),
    [
        ({"MAX_IMPORT_BYTES": 50_000}, "sent more than the limit of 50,000"),
        ({"MAX_UNPACKED_BYTES": 50_000}, "unpacks to more than the limit of 50,000"),
        ({"MAX_CONTENT_BYTES": 50_000}, '"big.txt": The content is larger'),
        ({"MAX_CHILDREN": 1}, "more than 1 files"),
    ],
)
def test_a_commit_past_a_limit_is_refused(repository, follow, configure, limit, failure):
    repository.commit({"a.md": "one"})
    follow()
    configure(**limit)
    repository.commit({"big.txt": NOISE})
    assert (sync(), served()) == ("failed", {"a.md": "one"})
    assert failure in report().failure


def test_a_server_that_hangs_or_is_no_git_server_is_named(db, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"], GIT_TIMEOUT=0.5)
    refs = {"Content-Type": "application/x-git-upload-pack-advertisement"}
    with web_server() as server:
        for reply, failure in (
            (server.hang, "did not answer in time"),
            (Reply(b"<html>Sign in"), "not a git server"),
            (Reply(b"00ffcut short", refs), "broke off"),
        ):
            server.routes["*"] = reply
            with pytest.raises(ValidationError, match=failure):
                catalogue.publish(ADDRESS, type="git", config={"url": f"{server.url}/a.git"})


@pytest.mark.parametrize(
    "entry", [b"", b"\x31" + zlib.compress(b"longer"), b"\x35" + zlib.compress(b"short")[:-6]]
)
def test_a_damaged_pack_is_refused(entry):
    with pytest.raises(ReadError, match="damaged"):
        packs.unpack(b"PACK\0\0\0\2\0\0\0\1" + entry, {}.get)
