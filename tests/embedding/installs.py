"""Install the package as a site would. It needs the package index, so ``make installs`` runs it."""

import shutil
import subprocess
import sys
from contextlib import closing

import httpx2
import pytest
from uv import find_uv_bin

from tests.embedding.sites import Operator, Site
from tests.support.clients import STATELESS, TRANSPORTS
from tests.support.servers import ROOT, eventually


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    # A repository of the files as they are now, committed or not.
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "data", "__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=tests", "-c", "user.email=tests@example.test"]
    for command in ("init --quiet", "add .", "commit --quiet --message=All"):
        subprocess.run([*git, *command.split()], check=True)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """One environment for both sources, so that the libraries are compiled only once."""
    folder = tmp_path_factory.mktemp("venv")
    uv("venv", "--python", sys.executable, folder)
    return folder / "bin" / "python"


@pytest.fixture(scope="module", params=[wheel, git_url])
def site(request, python, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    packages = (request.param(folder / "source"), "uvicorn[standard]", "daphne", "gunicorn")
    # The pinned versions are in uv's cache already.
    uv("pip", "install", "--python", python, "--constraints", ROOT / "constraints.txt", *packages)
    (folder / "site").mkdir()
    site = Site(folder / "site", python)
    site.follow("embedding.md", "Three edits")
    site.follow("writing-a-type.md", "A wiki")
    site.manage("check --fail-level WARNING", "makemigrations wiki")
    pages = "[Page.objects.create(space=s, slug='a', body=s) for s in ('uvicorn', 'daphne')]"
    site.token = site.manage(
        "migrate",
        "createsuperuser --no-input --username operator --email operator@example.test",
        f'shell -c "{pages}"',
        "mcp_status",
        "findstatic mcp_resources/admin.css",
        "mcp_token create operator",
    )
    yield site
    uv("pip", "uninstall", "--python", python, "django-mcp-resources")


@pytest.fixture(scope="module")
def wsgi(site):
    with site.serving("gunicorn") as server:
        server.operator = Operator(server, "operator")
        yield server


def test_the_installed_package_is_typed(site):
    script = (
        "import mcp_resources as m, pathlib; print(*pathlib.Path(m.__file__).parent.glob('py.*'))"
    )
    assert site.run("-c", script).stdout.endswith("site-packages/mcp_resources/py.typed\n")


@pytest.mark.parametrize("name", ["uvicorn", "daphne"])
def test_a_publish_under_wsgi_is_read_from_the_asgi_process_beside_it(site, wsgi, name):
    with site.serving(name) as asgi:
        misrouted = httpx2.post(f"{wsgi.url}/mcp", json={}, trust_env=False, timeout=30)
        assert (misrouted.status_code, "uvicorn" in misrouted.text) == (501, True)
        uri = f"wiki://{name}/a"
        with (
            closing(TRANSPORTS["websocket"](asgi, site.token, STATELESS)) as socket,
            closing(TRANSPORTS["http"](asgi, site.token, "2025-11-25").shake_hands()) as http,
        ):
            assert not socket.finds(uri)
            wsgi.operator.publish_wiki(name)
            eventually(lambda: socket.finds(uri))
            assert socket.text(uri) == http.text(uri) == name
            eventually(lambda: uri in http.resources())
