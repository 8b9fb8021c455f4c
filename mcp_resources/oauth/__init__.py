"""An OAuth 2.1 authorization server for the MCP endpoint (docs/oauth.md).

The toolkit has one set of settings and tables for a whole site, and whatever is in those tables
is good at the site's own APIs. So clients and grants have tables of their own here, and the
toolkit's core runs over them.
"""
