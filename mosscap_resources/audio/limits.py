"""What one input may be. Each limit lies well above real use; docs/rejections.md lists them."""

MIN_SECONDS = 0.1
MAX_HOURS = 100
MAX_CHANNELS = 64
MIN_SAMPLE_RATE = 4_000
MAX_SAMPLE_RATE = 384_000
MAX_MEMBER_BYTES = 4 << 30
MAX_TEXT_BYTES = 32 << 20
"""For one manifest line, one transcript or turn file, and one JSON member of a shard."""
