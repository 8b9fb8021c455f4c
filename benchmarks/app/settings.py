"""The settings of ``project``, with the benchmarks' handlers."""

import json
import os

from django.conf import global_settings

from project.settings import *  # noqa: F403
from project.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.app"]

if os.environ.get("BENCH_STORAGE"):
    STORAGES = {**global_settings.STORAGES, "objects": json.loads(os.environ["BENCH_STORAGE"])}
