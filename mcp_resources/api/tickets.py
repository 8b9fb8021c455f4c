"""``POST /api/mcp/tickets/``."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from mcp_resources.auth import challenges, origins, proofs, tickets, verification
from mcp_resources.protocol.errors import Refusal


# The Origin check does the work of a CSRF token, as it does for MCP itself.
@csrf_exempt
@login_not_required
@require_http_methods(["POST", "OPTIONS"])
def ticket(request: HttpRequest) -> HttpResponse:
    """Trade any credential for a ticket."""
    headers = {
        name.lower().encode(): value.encode("latin-1") for name, value in request.headers.items()
    }
    headers[b"host"] = request.get_host().encode()
    extra: origins.Headers = ()
    try:
        extra = origins.admit(headers)
        if request.method == "OPTIONS":
            response, extra = HttpResponse(status=204), extra + origins.preflight(headers)
        else:
            response = JsonResponse({"ticket": _issue(headers, request.is_secure())})
    except Refusal as refusal:
        response = JsonResponse({"detail": refusal.message}, status=refusal.status)
        extra += challenges.advice(refusal, headers)
    for name, value in (*extra, (b"cache-control", b"no-store")):
        response[name.decode()] = value
    return response


def _issue(headers: dict[bytes, bytes], secure: bool) -> str:
    proof = proofs.identify(headers, secure)
    if proof is None:
        raise verification.no_credentials()
    outcome = verification.verify([proof])[proof]
    if isinstance(outcome, Refusal):
        raise outcome
    if outcome.principal.user_id is None:
        raise verification.no_credentials()
    return tickets.issue(proof)
