"""Folders of files that are versioned as one."""
