"""The site that the benchmarks run: ``project`` with a few handlers of its own."""
