"""A site's own app, for the tests of the ``model`` type."""
