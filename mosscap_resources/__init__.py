"""What touches the outside: audio, models, the store and where work runs."""

import os

from mosscap_resources.system.memory import limit_malloc_arenas

# Set before any dependency is imported, in workers too: none of them may phone home.
os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1",
    DAGSTER_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
    ORT_DISABLE_TELEMETRY="1",
)
limit_malloc_arenas()
