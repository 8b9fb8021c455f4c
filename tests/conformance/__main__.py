"""``python -m tests.conformance SUITE``: serve the fixtures, and run the suite on them."""

import base64
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.servers import ROOT, eventually, free_port

REVISIONS = ("2026-07-28", "2025-11-25")
# No revision requires an extension, so these scenarios are run by name.
SKILL_SCENARIOS = [f"sep-2640-skills-{name}" for name in ("enumeration", "manifest", "directory")]
SKILL = {
    "SKILL.md": "---\nname: letters\ndescription: Writes letters.\nlicense: MIT\n---\nBe brief.\n",
    "tone.md": "Be kind.\n",
    "forms/offer.md": "We offer\n",
}
SKILL_ENTRY = {
    "uriTemplate": "skill://letters/{+path}",
    "name": "letters",
    "access": {"visibility": "public"},
    "type": "bundle",
    "config": {
        "skills": True,
        "files": {path: base64.b64encode(text.encode()).decode() for path, text in SKILL.items()},
    },
}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main(suite, scratch):
    own = {"DATA_DIR": scratch, "DJANGO_SETTINGS_MODULE": "tests.conformance.settings"}
    site = {"cwd": ROOT, "env": os.environ | own | {"DATABASE_URL": "", "REDIS_URL": ""}}
    subprocess.run([sys.executable, "manage.py", "migrate", "-v0"], check=True, **site)
    catalogue = Path(scratch, "skills.json")
    catalogue.write_text(json.dumps({"format": 1, "resourceTemplates": [SKILL_ENTRY]}), "utf-8")
    subprocess.run(
        [sys.executable, "manage.py", "mcp_import", catalogue, "--publish"], check=True, **site
    )
    port = free_port()
    serve = f"-m uvicorn project.asgi:application --port {port} --log-level warning".split()
    with subprocess.Popen([sys.executable, *serve], **site) as server:
        try:
            eventually(lambda: is_listening(port), 60)
            run = [suite, "server", "--url", f"http://127.0.0.1:{port}/mcp"]
            options = {each: ["--requirements", each] for each in REVISIONS} | {
                each: ["--scenario", each, "--spec-version", REVISIONS[0], "--force"]
                for each in SKILL_SCENARIOS
            }
            return [each for each in options if subprocess.call(run + options[each], cwd=scratch)]
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        failed = main(os.path.abspath(sys.argv[1]), scratch)
    sys.exit(f"Conformance failed for {' and '.join(failed)}." if failed else 0)
