"""Settings, the access rule, errors, threads, caches and encryption, which every layer uses."""
