"""The export's fields and fixed files. Light enough for a training loop."""

TRAINER_FIELDS = ("id", "audio", "instruction", "text", "tokens", "language", "ref_audio")
ORIGIN_FIELDS = ("speaker", "source", "start_s", "end_s", "duration_s", "recording_id")
"""The trainer keeps and ignores these."""
FIELDS = (*TRAINER_FIELDS, *ORIGIN_FIELDS, "concepts")
"""It ignores `concepts` too: what the row's instruction and captions say, such as `Anger` or `pace+`."""
CLIP_FIELDS = ("clip_id", "audio", "split", *ORIGIN_FIELDS, "voice", "take")
CLIPS_FILE = "clips.jsonl"
LISTINGS = {"train": "metadata.parquet", "validation": "clips/metadata.parquet"}
"""`datasets` finds audio files through a table of this name, which must lie in a folder above them."""
