"""Recordings in, sentences out. Their aligners run side by side, and share the models' batches."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from mosscap_assets.alignment.aligner import Aligner
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.pcm_buffer import PcmBuffer
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import ONE_RECORDING_ERRORS, BadRecording
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import asked_at_once_s, together
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Recording
from mosscap_resources.rejections import RejectionReason

Aligned = list[Sentence] | BadRecording


def align(
    recordings: Sequence[Recording],
    alignment: AlignmentSettings,
    asr: AsrSettings,
    speakers: SpeakerSettings,
    compute: ComputeSettings,
    advance: Callable[[float], None],
    scratch: Path | None = None,
) -> Iterator[tuple[str, Aligned]]:
    """Each recording's id with its rows or its failure, in order.

    `advance` is told of seconds done; they add up to the recordings' length. Long recordings' samples are
    kept in `scratch` while they are worked on.
    """

    def align_one(recording: Recording) -> tuple[str, Aligned]:
        reached_s, duration_s = 0.0, recording.info.duration_s

        def reach(time_s: float) -> None:
            nonlocal reached_s
            if (time_s := min(time_s, duration_s)) > reached_s:
                advance(time_s - reached_s)
                reached_s = time_s

        result: Aligned
        try:
            with closing(PcmBuffer(scratch)) as tape:
                result = Aligner(recording, alignment, asr, speakers, compute, tape, reach).sentences()
        except BadRecording as error:
            result = error.with_traceback(None)
        except ONE_RECORDING_ERRORS as error:
            logging.getLogger(__name__).debug("Aligning %s failed", recording.audio.path, exc_info=True)
            result = BadRecording(RejectionReason.ALIGNMENT_FAILED, f"{type(error).__name__}: {error}")
        reach(duration_s)
        return recording.recording_id, result

    for group in in_batches(
        recordings, lambda recording: recording.info.duration_s, asked_at_once_s(compute)
    ):
        yield from together(align_one, group, compute)
