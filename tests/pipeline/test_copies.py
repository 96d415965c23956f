import numpy as np
import soundfile
import soxr

from tests.pipeline.workbench import Workbench, sample
from tests.resources.audio.media import encode


def test_one_take_in_three_files_is_one_row_unless_they_are_kept(tmp_path):
    bench, (wave, rate) = Workbench(tmp_path), sample("lighthouse", 0, 3.2)
    bench.audio.mkdir()
    soundfile.write(bench.audio / "take.flac", wave, rate)
    soundfile.write(bench.audio / "late.wav", np.pad(wave, (round(0.4 * rate), 0)), rate)
    encode(bench.audio / "quiet.mp3", wave / 3, "libmp3lame", rate)
    call = soxr.resample(soxr.resample(sample("workshop", 4.2, 8.3)[0], rate, 8000), 8000, 44_100)
    soundfile.write(bench.audio / "call.wav", call, 44_100)

    bench.mosscap("run", bench.audio, "--language=en", "--set=inputs.copies=reject")
    assert bench.sql("SELECT parse_filename(source), reason, detail FROM rejections ORDER BY ALL") == [
        (name, "duplicate", f"the same take as {bench.audio / 'take.flac'}")
        for name in ("late.wav", "quiet.mp3")
    ]
    narrow = {"ferry" in row["text"]: row["instruction"].lower() for row in bench.rows()}
    assert len(bench.rows()) == 2 and "audio" in narrow[False] and "audio" not in narrow[True]

    bench.run("inputs.copies=keep")
    assert len(bench.rows()) == 4
    assert bench.column(
        "SELECT count(*) FROM raw_audio GROUP BY coalesce(copy_of, recording_id) ORDER BY 1"
    ) == [1, 3]
