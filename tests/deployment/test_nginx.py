"""The deployment page's environment, command and nginx configuration, run as they are written."""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys

import httpx2
import pytest
from websockets.sync.client import connect

from tests.deployment.conftest import is_listening
from tests.support import manuals
from tests.support.catalogue import publish, token, user
from tests.support.clients import PATIENCE, STATELESS, Client
from tests.support.servers import ROOT, eventually, free_port

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
# As on Debian, the http block has an access log in the default format.
FRAME = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
    access_log mcp.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    %s
}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
    "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
)


@pytest.fixture
def start_nginx(tmp_path):
    if NGINX is None or not shutil.which("openssl"):
        pytest.skip("nginx and openssl are not installed")
    subprocess.run(CERTIFICATE.split(), cwd=tmp_path, check=True, capture_output=True)
    running = []

    def start(upstream):
        (config,) = manuals.blocks("deployment.md", "nginx")
        plain, secure = free_port(), free_port()
        for written, here in {
            "127.0.0.1:8000": f"127.0.0.1:{upstream}",
            "listen 80;": f"listen 127.0.0.1:{plain};",
            "listen 443 ": f"listen 127.0.0.1:{secure} ",
            "/var/log/nginx": tmp_path,
            "/etc/ssl/mcp": tmp_path,
        }.items():
            assert written in config
            config = config.replace(written, str(here))
        (tmp_path / "nginx.conf").write_text(FRAME % config)
        running.append(
            subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        )
        eventually(lambda: is_listening(secure))
        return plain, secure

    yield start
    for process in running:
        process.terminate()
        process.wait()


def test_sockets_streams_and_the_admin_work_behind_nginx_and_no_log_has_a_ticket(
    start_nginx, launch, tmp_path, capfd, settings
):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    user("operator", is_staff=True)
    publish("docs://guide", "first")
    environment = manuals.production_environment() | {"ALLOWED_HOSTS": "127.0.0.1"}
    del environment["DATABASE_URL"], environment["REDIS_URL"]
    options = [*manuals.server_options("uvicorn"), "--log-level", "info"]
    (server,) = launch(options=options, **environment)
    plain, secure = start_nginx(server.port)
    tls = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    origin, bearer = f"https://127.0.0.1:{secure}", {"Authorization": f"Bearer {token()}"}
    wanted = {"resourceSubscriptions": ["docs://guide"]}
    listen = Client(STATELESS, None).message("subscriptions/listen", notifications=wanted)
    mirrors = {"MCP-Protocol-Version": STATELESS, "Mcp-Method": listen["method"]}

    with httpx2.Client(base_url=origin, verify=tls, timeout=PATIENCE) as http:
        ticket = http.post("/api/mcp/tickets/", headers=bearer).json()["ticket"]
        assert http.get(f"http://127.0.0.1:{plain}/mcp?ticket={ticket}").status_code == 308
        url = f"wss://127.0.0.1:{secure}/mcp?ticket={ticket}"
        with (
            connect(url, ssl=tls, origin=origin, proxy=None) as socket,
            http.stream("POST", "/mcp", json=listen, headers=bearer | mirrors) as stream,
        ):
            socket.send(json.dumps(listen))
            events = (line for line in stream.iter_lines() if line.startswith("data:"))
            assert "subscriptions/acknowledged" in socket.recv(PATIENCE)
            assert "subscriptions/acknowledged" in next(events)
            publish("docs://guide", "second")
            assert "resources/updated" in socket.recv(PATIENCE)
            assert "resources/updated" in next(events)

        page = http.get("/admin/login/")
        assert "max-age=31536000" in page.headers["strict-transport-security"]
        form = {"username": "operator", "password": "operator"}
        form["csrfmiddlewaretoken"] = re.search(r'middlewaretoken" value="(\w+)', page.text)[1]
        reply = http.post("/admin/login/", data=form, headers={"Origin": origin})
        assert reply.status_code == 302
        assert {cookie.name: cookie.secure for cookie in http.cookies.jar}["sessionid"]

    access_log = tmp_path / "mcp.log"
    eventually(lambda: '"GET /mcp" 101' in access_log.read_text())
    uvicorn_log = "".join(capfd.readouterr())
    assert "WebSocket /mcp" in uvicorn_log
    assert ticket not in access_log.read_text() + uvicorn_log


def test_the_documented_environment_passes_the_deployment_checks():
    environment = {**os.environ, **manuals.production_environment()}
    environment.update(
        DJANGO_SETTINGS_MODULE="project.settings",
        DATABASE_URL="postgres://mcp@127.0.0.1:1/unused",
        REDIS_URL="redis://127.0.0.1:1",
    )
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
