"""Run the benchmarks, each in a process of its own: ``python -m benchmarks [NAME]...``."""

import subprocess
import sys

NAMES = [
    "costs",
    "live",
    "backends",
    "scale",
    "lists",
    "admin",
    "search",
    "rows",
    "documents",
    "limits",
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
runs = [subprocess.run([sys.executable, "-m", f"benchmarks.{n}"]) for n in sys.argv[1:] or NAMES]
sys.exit(any(run.returncode for run in runs))
