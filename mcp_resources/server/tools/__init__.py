"""Tools: the site's own and the built-in ones."""
