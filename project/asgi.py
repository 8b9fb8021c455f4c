"""The production entry point: ``uvicorn project.asgi:application``."""

import os

from django.core.asgi import get_asgi_application

from mcp_resources.core import conf
from mcp_resources.routing import with_mcp

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")

application = with_mcp(get_asgi_application())

if conf.current().TELEMETRY:
    from project import telemetry

    telemetry.export()
