"""The built-in types and their back ends."""

from mcp_resources.handlers import registry

# Each is imported on first use, so that a site pays only for the back ends that it uses.
registry.BUILT_IN |= {
    "text": "mcp_resources.types.stored",
    "upload": "mcp_resources.types.stored",
    "bundle": "mcp_resources.types.bundle.handler",
    "function": "mcp_resources.types.function",
    "directory": "mcp_resources.types.files.directory",
    "storage": "mcp_resources.types.files.storage",
    "http": "mcp_resources.types.http",
    "ftp": "mcp_resources.types.files.ftp",
    "sftp": "mcp_resources.types.files.sftp",
    "git": "mcp_resources.types.git.handler",
    "model": "mcp_resources.types.model.handler",
    "sql": "mcp_resources.types.sql.handler",
    "mcp": "mcp_resources.types.mcp.handler",
    "datasource": "mcp_resources.types.datasource.documents",
    "datasource-figure": "mcp_resources.types.datasource.documents",
}
