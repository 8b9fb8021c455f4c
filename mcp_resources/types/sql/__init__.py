"""The ``sql`` type, with one module for each database that it can query."""
