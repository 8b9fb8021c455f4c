"""Template tags for the pages that other apps serve."""
