"""Subscriptions, and the notifications that a change leads to."""
