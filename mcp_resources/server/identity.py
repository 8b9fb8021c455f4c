"""What the server says about itself."""

from typing import Annotated

import orjson
from pydantic import Field

from mcp_resources.core.conf import Settings
from mcp_resources.protocol.fields import Icon, WireModel
from mcp_resources.protocol.revisions import SERVER_INFO_KEY


class ServerInfo(WireModel):
    """The ``SERVER_INFO`` setting. It describes the site, not this library."""

    name: Annotated[str, Field(min_length=1)] = "catalogue"
    version: str = "1"
    title: str = ""
    description: str = ""
    website_url: str = ""
    icons: list[Icon] = []


class Identity:
    """The site's ``serverInfo``: in full for discovery, and brief on every stateless result."""

    def __init__(self, settings: Settings) -> None:
        info = ServerInfo.model_validate(settings.SERVER_INFO)
        self.brief = {"name": info.name, "version": info.version}
        self.full = self.brief | info.to_json()
        meta = orjson.dumps({SERVER_INFO_KEY: self.brief})
        # The members that every stateless result starts with, encoded once.
        self.stamp = b'"resultType":"complete","_meta":%b,' % meta
