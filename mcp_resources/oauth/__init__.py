"""An OAuth 2.1 authorization server for the MCP endpoint (docs/oauth.md).

django-oauth-toolkit has one set of settings and tables for a whole site, and the site's own APIs
accept every token in those tables. So this app keeps clients and grants in its own tables, and
uses only the toolkit's request handling.
"""
