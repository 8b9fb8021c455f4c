"""Run the benchmarks, each in a process of its own: ``python -m benchmarks [NAME]...``."""

import os
import subprocess
import sys

NAMES = [
    "costs",
    "live",
    "backends",
    "bundles",
    "git",
    "skills",
    "scale",
    "lists",
    "admin",
    "audit",
    "search",
    "rows",
    "documents",
    "limits",
    "isolation",
    "commands",
]
# It needs a folder of test collections, which are not part of the project.
if "COLLECTIONS" in os.environ or "relevance" in sys.argv:
    NAMES.append("relevance")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
runs = [subprocess.run([sys.executable, "-m", f"benchmarks.{n}"]) for n in sys.argv[1:] or NAMES]
sys.exit(any(run.returncode for run in runs))
