"""With this folder on PYTHONPATH, a process that a test starts knows the toys too."""

import sys

# Dagster starts two log watchers for each run, which would spend a second each on these imports.
if not any(argument.endswith("watch_orphans.py") for argument in sys.orig_argv):
    from tests.toys import REGISTRIES

    for registry, toy in REGISTRIES:
        registry["toy"] = toy

# A backfill moves on only every 30 s, which no setting changes.
if "dagster._daemon" in sys.orig_argv:
    from dagster._daemon import controller

    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 2
