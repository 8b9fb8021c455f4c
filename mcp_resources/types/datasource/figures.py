"""The ``datasource-figure`` type: the figures and charts of every data source."""

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from mcp_resources.core.exceptions import InvalidConfig, NotFound
from mcp_resources.db import uploads
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.content import Content
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.models import Part
from mcp_resources.types.datasource import visibility
from mcp_resources.types.datasource.documents import parse_id


@register(
    visibility.FIGURE_TYPE,
    label=_("Data source figures"),
    description=_("The figures and charts that were found in data sources."),
)
class FigureHandler(ResourceHandler):
    """Ids can be guessed, so every refusal is the same, and nothing is listed or suggested."""

    derived = True
    data_source_role = "figures"

    def read(self, ctx: ReadContext) -> Content:
        part = self._find(ctx)
        assert part.image_id is not None
        about = {"caption": part.text, "document": part.document.name, "page": part.page}
        return Content(
            uploads.load(part.image_id),
            mime_type=part.mime_type,
            meta={"figure": {"kind": part.kind, **about}},
        )

    def exists(self, ctx: ReadContext) -> bool:
        return bool(self._find(ctx))

    def check(self, definition: Definition) -> None:
        if definition.template is None or definition.template.text != visibility.FIGURE_TEMPLATE:
            message = gettext("Search results point at the template %s, so use that one.")
            raise InvalidConfig(message % visibility.FIGURE_TEMPLATE)

    def _find(self, ctx: ReadContext) -> Part:
        source_id, figure_id = (parse_id(ctx.params[key]) for key in ("dataSourceId", "figureId"))
        part = (
            Part.objects.select_related("document")
            .filter(
                pk=figure_id,
                document__source__in=visibility.visible_sources(ctx.principal, pk=source_id),
                kind__in=Part.PICTURES,
            )
            .first()
        )
        if part is None or not visibility.shown([part.document], ctx.versions_serving):
            raise NotFound
        return part
