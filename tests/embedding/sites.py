"""A ``startproject`` site outside the checkout, edited as the docs say."""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2

from tests.support.admin_forms import inputs
from tests.support.servers import ROOT, eventually, free_port

PASSWORD = "only-for-tests"
SERVERS = {
    "uvicorn": "uvicorn mysite.asgi:application --log-level warning --port {}",
    "daphne": "daphne --verbosity 0 --port {} mysite.asgi:application",
    "gunicorn": "gunicorn mysite.wsgi --preload -w 2 --log-level warning --bind 127.0.0.1:{}",
}


class Site:
    """It uses the package that ``python`` has installed, or by default the checkout."""

    def __init__(self, folder, python=None):
        self.folder, self.python = folder, python or sys.executable
        # Without bytecode, each command in a fresh environment would compile Django anew.
        ours = ("DJANGO_SETTINGS_MODULE", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
        self.environment = {key: value for key, value in os.environ.items() if key not in ours}
        self.environment |= {"DJANGO_SUPERUSER_PASSWORD": PASSWORD, "HOME": str(folder)}
        if python is None:
            # The package alone, so that it cannot lean on project/ or tests/.
            (folder / "mcp_resources").symlink_to(ROOT / "mcp_resources")
        self.run("-m", "django", "startproject", "mysite", ".")

    def add(self, path, code):
        """Add code to the end of a file, which may be the first of a new app."""
        file = self.folder / path
        if not file.parent.exists():
            (file.parent / "migrations").mkdir(parents=True)
            for package in (file.parent, file.parent / "migrations"):
                (package / "__init__.py").touch()
        with file.open("a", encoding="utf-8") as stream:
            stream.write(f"\n{code}\n")

    def follow(self, page, heading=""):
        """Add the examples of a page, or of one section, to the files that they name."""
        sections = (ROOT / "docs" / page).read_text("utf-8").split("\n## ")
        text = "".join(each for each in sections if each.startswith(heading))
        examples = re.findall(r"```python\n# (\S+)\n(.*?)```", text, re.DOTALL)
        assert 0 < len(examples) == text.count("```python")
        for path, code in examples:
            self.add(path, code)

    def run(self, *arguments):
        """The finished process of a Python command, which must succeed."""
        done = subprocess.run(
            [self.python, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def manage(self, *commands):
        """Run management commands in one process, and return the last line of their output."""
        script = (
            "import os, shlex, sys; from django.core.management import execute_from_command_line\n"
            "os.environ['DJANGO_SETTINGS_MODULE'] = 'mysite.settings'\n"
            "for each in sys.argv[1:]: execute_from_command_line(['manage.py', *shlex.split(each)])"
        )
        return self.run("-c", script, *commands).stdout.strip().rpartition("\n")[2]

    @contextmanager
    def serving(self, server):
        port = free_port()
        command = [self.python, "-m", *SERVERS[server].format(port).split()]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment) as process:

            def is_listening():
                assert process.poll() is None, f"{server} exited"
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            try:
                eventually(is_listening, 60)
                yield SimpleNamespace(port=port, url=f"http://127.0.0.1:{port}")
            finally:
                process.terminate()


class Operator:
    """Signs in to an admin site over HTTP, and sends its forms."""

    def __init__(self, server, username, root="/admin/"):
        self.http = httpx2.Client(base_url=server.url + root, trust_env=False, timeout=30)
        self.send("login/", username=username, password=PASSWORD)

    def send(self, path, **values):
        response = self.http.post(path, data=inputs(self.http.get(path)) | values)
        assert response.status_code == 302, re.findall(r"errorlist.*|<title>[^<]*", response.text)

    def publish_wiki(self, space):
        fields = {"address": f"wiki://{space}/{{slug}}", "config-wiki-space": space}
        path = "mcp_resources/resourcetemplate/add/"
        self.send(path, name=space, type="wiki", _publish="1", **fields)
