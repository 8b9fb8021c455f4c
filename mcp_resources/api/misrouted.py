"""The answer to an MCP request that reached Django's own URLs."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import Refusal

_ADVICE = Refusal(
    501,
    "MCP is served over ASGI, and this request reached Django's own URLs. In asgi.py, write "
    "application = with_mcp(get_asgi_application()), with with_mcp from mcp_resources.routing. "
    'Then run "uvicorn <project>.asgi:application". A WSGI site keeps its server, and has its '
    "proxy send /mcp to that process.",
)


@csrf_exempt
@login_not_required
def misrouted(request: HttpRequest) -> HttpResponse:
    """Say how to start the ASGI process."""
    return HttpResponse(jsonrpc.error(None, _ADVICE), "application/json", _ADVICE.status)
