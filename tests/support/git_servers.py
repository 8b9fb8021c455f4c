"""A real git repository, served by git's own programs over HTTP, HTTPS and SSH on loopback."""

import asyncio
import base64
import os
import shlex
import subprocess
import threading
from contextlib import contextmanager

import asyncssh
from django.utils.encoding import force_bytes

from tests.support.web import Reply, web_server

NAME = "team/docs.git"
TOKEN = "a-token-for-tests"
_BASIC = "Basic " + base64.b64encode(f"reader:{TOKEN}".encode()).decode()
_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


class Repository:
    """A bare repository at ``NAME`` under ``root``, whose default branch is ``main``."""

    def __init__(self, root):
        self.root, self.path = root, root / NAME
        self.path.mkdir(parents=True)
        self.git("init", "--bare", "--initial-branch=main", "--template=")

    def git(self, *arguments, input=None):
        command = ["git", "-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
        done = subprocess.run(
            [*command, "--git-dir", self.path, *arguments],
            input=input,
            env=_ENVIRONMENT,
            capture_output=True,
            check=True,
        )
        return done.stdout.decode().strip()

    def commit(self, files, message="A change", *, branch="main", orphan=False):
        """Commit changes, and return the id. None removes a file, and a pair gives its mode."""

        def data(content):
            return b"data %d\n%s\n" % (len(force_bytes(content)), force_bytes(content))

        ref = f"refs/heads/{branch}"
        script = [f"commit {ref}\ncommitter Tests <tests@example.com> 1 +0000\n", data(message)]
        if not orphan and (parent := self.git("for-each-ref", "--format=%(objectname)", ref)):
            script.append(f"from {parent}\n")
        for path, given in files.items():
            mode, content = given if isinstance(given, tuple) else ("100644", given)
            if content is None:
                script += ["D ", path, "\n"]
            elif mode == "160000":
                script += [f"M {mode} {content} ", path, "\n"]
            else:
                script += [f"M {mode} inline ", path, "\n", data(content)]
        self.git("fast-import", "--force", "--quiet", input=b"".join(map(force_bytes, script)))
        return self.git("rev-parse", ref)

    def allow_filters(self):
        """Let clients ask for single files, as the large hosts do."""
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")


@contextmanager
def over_http(repository, *, private=False, tls=None):
    """``git http-backend``. The server's ``sent`` has the size of each answer to a fetch."""

    def answer(seen):
        if private and seen.headers.get("authorization") != _BASIC:
            return Reply(status=401)
        path, _, query = seen.path.partition("?")
        environment = _ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(repository.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": "POST" if seen.body else "GET",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": seen.headers.get("content-type", ""),
        }
        command = ["git", "http-backend"]
        done = subprocess.run(command, input=seen.body, env=environment, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        if seen.body:
            server.sent.append(len(body))
        return Reply(body, headers, int(headers.pop("Status", "200")[:3]))

    with web_server({"*": answer}, tls) as server:
        server.sent = []
        yield server


@contextmanager
def over_ssh(repository):
    """``git shell`` behind a deploy key, with no SFTP. Yields the connection, without a name."""
    host_key, key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))

    async def run(process):
        assert shlex.split(process.command)[0] == "git-upload-pack"
        done = await asyncio.to_thread(
            subprocess.run,
            ["git", "shell", "-c", process.command],
            input=await process.stdin.read(),
            cwd=repository.root,
            env=_ENVIRONMENT,
            capture_output=True,
        )
        process.stdout.write(done.stdout)
        process.exit(done.returncode)

    async def serve():
        return await asyncssh.create_server(
            None,
            "127.0.0.1",
            0,
            server_host_keys=[host_key],
            authorized_client_keys=asyncssh.import_authorized_keys(_public(key)),
            process_factory=run,
            encoding=None,
            config=None,
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(serve())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield {
            "scheme": "sftp",
            "host": "127.0.0.1",
            "port": server.get_port(),
            "auth": "key",
            "username": "git",
            "secret": key.export_private_key().decode(),
            "hostKey": _public(host_key),
        }
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _public(key):
    return key.export_public_key().decode().strip()
