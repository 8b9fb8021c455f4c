"""The site with a tool that notes each run in a folder, and ends once "release" is there."""

import os
from pathlib import Path
from uuid import uuid4

import mcp_resources
from project.asgi import application
from tests.support.servers import eventually

__all__ = ["application"]


def charge(folder: Path):
    (folder / f"run-{uuid4()}").touch()
    eventually((folder / "release").exists)
    return f"charged by {os.getpid()}"


mcp_resources.tool(charge)
