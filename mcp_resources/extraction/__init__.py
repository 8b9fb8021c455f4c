"""From documents to their text and figures."""
