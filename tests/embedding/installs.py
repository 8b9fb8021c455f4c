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
    uv("build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    # A repository of the files as they are now, committed or not.
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "data", "__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=tests", "-c", "user.email=tests@example.test"]
    for command in ("init --quiet", "add .", "commit --quiet --message=All"):
        subprocess.run([*git, *command.split()], check=True)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    python = folder / "venv" / "bin" / "python"
    uv("venv", "--python", sys.executable, folder / "venv")
    package = request.param(folder / "source")
    uv("pip", "install", "--python", python, package, "uvicorn[standard]", "daphne", "gunicorn")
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
        "mcp_token create operator",
    )
    return site


def test_the_installed_package_is_typed_and_needs_no_extra(site):
    script = (
        "import mcp_resources as m, pathlib; print(*pathlib.Path(m.__file__).parent.glob('py.*'))"
    )
    assert site.run("-c", script).stdout.endswith("site-packages/mcp_resources/py.typed\n")
    site.manage("mcp_status", "findstatic mcp_resources/admin.css")


@pytest.mark.parametrize("name", ["uvicorn", "daphne"])
def test_a_publish_under_wsgi_is_read_from_the_asgi_process_beside_it(site, name):
    with site.serving("gunicorn") as wsgi, site.serving(name) as asgi:
        misrouted = httpx2.post(f"{wsgi.url}/mcp", json={}, trust_env=False, timeout=30)
        assert (misrouted.status_code, "uvicorn" in misrouted.text) == (501, True)
        uri = f"wiki://{name}/a"
        with (
            closing(TRANSPORTS["websocket"](asgi, site.token, STATELESS)) as socket,
            closing(TRANSPORTS["http"](asgi, site.token, "2025-11-25").shake_hands()) as http,
        ):
            assert not socket.finds(uri)
            Operator(wsgi, "operator").publish_wiki(name)
            eventually(lambda: socket.finds(uri))
            assert socket.text(uri) == http.text(uri) == name
            eventually(lambda: uri in http.resources())
