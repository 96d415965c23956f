"""Every format's reader, by where such a file is met."""

from mosscap_resources.sources.formats.delimited import read_delimited
from mosscap_resources.sources.formats.headerless import read_headerless
from mosscap_resources.sources.formats.json_rows import read_emilia, read_json, read_json_lines
from mosscap_resources.sources.formats.kaldi import read_kaldi, read_librispeech
from mosscap_resources.sources.formats.parquet import read_parquet
from mosscap_resources.sources.formats.rttm import read_rttm
from mosscap_resources.sources.formats.shards import read_tar
from mosscap_resources.sources.formats.subtitles import read_subtitles
from mosscap_resources.sources.formats.table import Reader
from mosscap_resources.sources.formats.transcripts import read_lab, read_transcript

MANIFESTS: tuple[Reader, ...] = (
    read_parquet,
    read_kaldi,
    read_librispeech,
    read_json,
    read_json_lines,
    read_headerless,
    read_delimited,
)
"""Their rows name recordings. The last takes any file, or says why it is no manifest."""

ARCHIVES: tuple[Reader, ...] = (read_parquet, read_tar)
"""Their rows hold recordings."""

SIDECARS: dict[str, Reader] = {
    **dict.fromkeys(("vtt", "srt", "ass", "ssa"), read_subtitles),
    "lab": read_lab,
    "txt": read_transcript,
    "json": read_emilia,
    "rttm": read_rttm,
}
"""By suffix. They describe the recording of their name. Of equally good texts, the earlier counts."""
