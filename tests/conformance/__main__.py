"""``python -m tests.conformance SUITE``: serve the fixtures, and run the suite on them."""

import os
import socket
import subprocess
import sys
import tempfile

from tests.support.servers import ROOT, eventually, free_port

REVISIONS = ("2026-07-28", "2025-11-25")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main(suite, scratch):
    own = {"DATA_DIR": scratch, "DJANGO_SETTINGS_MODULE": "tests.conformance.settings"}
    site = {"cwd": ROOT, "env": os.environ | own | {"DATABASE_URL": "", "REDIS_URL": ""}}
    subprocess.run([sys.executable, "manage.py", "migrate", "-v0"], check=True, **site)
    port = free_port()
    serve = f"-m uvicorn project.asgi:application --port {port} --log-level warning".split()
    with subprocess.Popen([sys.executable, *serve], **site) as server:
        try:
            eventually(lambda: is_listening(port), 60)
            run = [suite, "server", "--url", f"http://127.0.0.1:{port}/mcp", "--requirements"]
            return [each for each in REVISIONS if subprocess.call([*run, each], cwd=scratch)]
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        failed = main(os.path.abspath(sys.argv[1]), scratch)
    sys.exit(f"Conformance failed for {' and '.join(failed)}." if failed else 0)
