"""Keep entries in step with the repositories that they follow."""
