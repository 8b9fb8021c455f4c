"""Files from the commits of a git repository."""
