"""The examples in the docs, for tests that run them."""

import re
import shlex

from tests.support.servers import ROOT


def blocks(page, language):
    """The text of each of a page's code blocks in that language."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def production_environment():
    (block,) = blocks("deployment.md", "ini")
    return dict(line.split("=", 1) for line in block.splitlines())


def server_options(server):
    """The options that the deployment page starts a server with."""
    commands = map(shlex.split, "".join(blocks("deployment.md", "sh")).splitlines())
    (command,) = (each for each in commands if each[0] == server)
    return [word for word in command[1:] if word != "project.asgi:application"]
