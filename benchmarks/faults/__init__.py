"""Faults under load, and a soak. Run them with ``make faults``."""
