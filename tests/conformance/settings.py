"""The site's settings, with the fixtures. The suite sends no credentials."""

from project.settings import *  # noqa: F403
from project.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.conformance"]
MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
