"""From a transcript's file to the exported row, on the toy ASR."""

from tests.pipeline.workbench import Workbench, write_speech

TEXT = """\
[00:00:01] KEEPER: The _ferry_ [sic] left the har-
bour (just after six).

An Unread Heading.

By midnight [Pg 12] the fog had covered the whole bay.[1]
"""


def test_a_dressed_transcript_gives_one_clip_of_its_spoken_words(tmp_path):
    bench = Workbench(tmp_path)
    write_speech(bench.audio / "log.wav", "lighthouse", seconds=6.5).with_suffix(".txt").write_text(TEXT)
    bench.mosscap("run", bench.audio, "--language=en", "--set=augment.enabled=false")

    first, second = (
        "The ferry left the harbour, just after six.",
        "By midnight the fog had covered the whole bay.",
    )
    assert bench.sql("SELECT speaker, text, left_out FROM alignments ORDER BY start_s") == [
        ("KEEPER", first, "[00:00:01] KEEPER: [sic]"),
        ("KEEPER", second, "[Pg 12] [1]"),
    ]
    [row] = bench.rows()
    assert f"{first} [pause " in row["text"] and row["text"].endswith(second)
    assert bench.sql("SELECT reason, detail FROM rejections") == [("not_spoken", "An Unread Heading.")]
