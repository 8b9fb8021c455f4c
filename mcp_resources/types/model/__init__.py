"""The ``model`` type, the setting that allows models, and the signals of their rows."""
