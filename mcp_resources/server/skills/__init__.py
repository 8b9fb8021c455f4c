"""The extension ``io.modelcontextprotocol/skills``, which serves Agent Skills as resources."""
