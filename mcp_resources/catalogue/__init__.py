"""The per-process snapshot of the catalogue: its refresh, resolution, listing and reading."""
