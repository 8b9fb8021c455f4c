"""The OpenAPI schema and a page to browse it. Both are public, and show no catalogue data."""

from importlib import resources

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_safe

from mcp_resources.api.routes import PREFIX

# Served from here, so that a site needs no further app, template engine or collectstatic.
_SWAGGER_UI = ("drf_spectacular_sidecar", "static/drf_spectacular_sidecar/swagger-ui-dist")
_ASSETS = {
    "swagger-ui.css": (*_SWAGGER_UI, "text/css"),
    "swagger-ui-bundle.js": (*_SWAGGER_UI, "text/javascript"),
    "reference.js": ("mcp_resources", "api", "text/javascript"),
}
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>MCP catalogue API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="assets/swagger-ui.css">
<main id="reference" data-csrf-header="{}" data-csrf-token="{}"></main>
<script src="assets/swagger-ui-bundle.js"></script>
<script src="assets/reference.js"></script>
</html>
"""


@login_not_required
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    """The OpenAPI schema."""
    from mcp_resources.api import openapi

    assert request.resolver_match is not None
    root = reverse(request.resolver_match.view_name).removesuffix(f"/{PREFIX}schema/")
    return JsonResponse(openapi.document() | {"servers": [{"url": root or "/"}]})


@login_not_required
@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    """Swagger UI."""
    header = settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-")
    html = format_html(_PAGE, header, get_token(request))
    return HttpResponse(html, headers={"Content-Security-Policy": _POLICY})


@login_not_required
@require_safe
@cache_control(max_age=3600)
def asset(request: HttpRequest, name: str) -> HttpResponse:
    """One of the page's scripts and styles."""
    if name not in _ASSETS:
        raise Http404
    package, folder, media_type = _ASSETS[name]
    data = resources.files(package).joinpath(folder, name).read_bytes()
    return HttpResponse(data, content_type=f"{media_type}; charset=utf-8")
