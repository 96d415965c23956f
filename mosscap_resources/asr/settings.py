"""To be deleted once its importers take AsrSettings from the registry."""

from mosscap_resources.asr.registry import AsrSettings

__all__ = ["AsrSettings"]
