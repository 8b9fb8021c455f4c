"""The site with other timings: TUNED maps the app's constants, by dotted path, to values."""

import json
import os
from importlib import import_module

from project.asgi import application

__all__ = ["application"]

for path, value in json.loads(os.environ["TUNED"]).items():
    module, name = f"mcp_resources.{path}".rsplit(".", 1)
    assert hasattr(import_module(module), name), path
    setattr(import_module(module), name, value)
