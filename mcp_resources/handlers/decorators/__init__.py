"""``@resource``, ``@tool`` and ``@prompt``."""
