"""The default limits, tried on a real server. Run them with ``make bench ARGS=limits``."""
