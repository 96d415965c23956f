"""Why an input or a sentence is left out of the export."""

from enum import StrEnum
from typing import Self


class RejectionReason(StrEnum):
    """The value is stored, and shown as `reason` in the view `rejections`.

    A description may name a setting as a format field, such as `{captions.max_clip_s}`.
    """

    description: str

    def __new__(cls, value: str, description: str = "") -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.description = value, description
        return reason

    # Inputs. Each rejection also has a detail of its own.
    BAD_MANIFEST = "bad_manifest", "the manifest cannot be read"
    BAD_ROW = "bad_row", "a row of the manifest is invalid"
    BAD_SIDECAR = "bad_sidecar", "a transcript or label file beside the recording is invalid"
    OVERLAPPING_ROW = "overlapping_row", "its span overlaps that of another row"
    COMMAND = "command", "the audio is a command that does more than decode one file"
    VOTED_DOWN = "voted_down", "Common Voice's listeners voted the clip down"
    NOT_LOCAL = "not_local", "the audio is a URL; download it and give its path"
    MISSING_AUDIO = "missing_audio", "there is no such file"
    OWN_OUTPUT = "own_output", "it is part of an export"
    UNSUPPORTED_ARCHIVE = "unsupported_archive", "this kind of archive is not read"
    TOO_LARGE = "too_large", "the shard's member is over the size limit"
    # It says nothing of the content, so it is never stored as a result. Nor is ALIGNMENT_FAILED.
    UNREADABLE = "unreadable", "the file cannot be read"
    NOT_AUDIO = "not_audio", "the file is not in a known audio or video format"
    NO_SAMPLES = "no_samples", "the file holds no samples"
    DAMAGED = "damaged", "too much of the file cannot be decoded"
    TOO_MANY_CHANNELS = "too_many_channels", "the file has more channels than the limit"
    NO_SUCH_CHANNEL = "no_such_channel", "the file lacks the channel that is asked for"
    BAD_SAMPLE_RATE = "bad_sample_rate", "the sample rate is outside the limits"
    DUPLICATE = "duplicate", "it is a duplicate of another input"
    UNKNOWN_LANGUAGE = "unknown_language", "the given language is not known"
    UNSUPPORTED_LANGUAGE = "unsupported_language", "no chosen model transcribes its language"
    LANGUAGE_UNCLEAR = "language_unclear", "its language cannot be identified reliably"
    NO_SPEECH = "no_speech", "no speech was found"
    ALIGNMENT_FAILED = "alignment_failed", "an error in mosscap stopped its alignment; each run tries again"
    CRASHED_WORKER = (
        "crashed_worker",
        "it crashed its worker process three times; `mosscap clean` allows another try",
    )

    # Sentences, in alignment.
    UNTRANSCRIBED = "untranscribed", "the ASR gave no words for some or all of this speech"
    NOT_SPEECH = "not_speech", "it is a loud sound that is neither words nor a vocal burst"
    UNINTELLIGIBLE = (
        "unintelligible",
        "the ASR's confidence is low throughout the recording, as in a wrong language",
    )
    WRONG_SCRIPT = "wrong_script", "the ASR wrote another script than the language's"
    OTHER_LANGUAGE = "other_language", "it is not in its recording's language"
    OVERLAP = "overlap", "two voices speak at once"
    UNKNOWN_SPEAKER = "unknown_speaker", "it lies more than 1 s outside the supplied speaker turns"
    TRUNCATED = "truncated", "the recording or span ends during it, such as inside a word"
    NOT_IN_TRANSCRIPT = (
        "not_in_transcript",
        "the supplied transcript lacks this speech, or marks it as inaudible",
    )
    NOT_SPOKEN = "not_spoken", "these words of the supplied transcript were not spoken"
    TRANSCRIPT_MISMATCH = "transcript_mismatch", "the supplied transcript differs from the speech"

    # Sentences, by the limits in [quality].
    MUSIC = "music", "there is music under the speech"
    NOISE = "noise", "the background is too loud"
    CLIPPING = "clipping", "too many samples are clipped"
    LOW_CONFIDENCE = "low_confidence", "the ASR's confidence is low"
    RECHECK_MISMATCH = "recheck_mismatch", "a second transcription differs from the first"
    SPEAKING_RATE = "speaking_rate", "its speaking rate is implausible"
    POOR_RECORDING = "poor_recording", "its recording quality scores too low"

    # Sentences, when clips are laid out.
    DROPPED_IN_REVIEW = "dropped_in_review", "a correction drops it"
    BURST = "burst", "it is a laugh, a sigh or the like, or holds one that cannot be written or cut off"
    NO_CLEAN_CUT = (
        "no_clean_cut",
        "it runs into a neighbour that cannot share its clip, with no gap to cut in",
    )
    NO_WORDS = "no_words", "it has no letter or digit"
    ONLY_FILLERS = "only_fillers", "its clip would hold only an uh or um"
    PART_OF_SENTENCE = (
        "part_of_sentence",
        "the rest of its sentence cannot share its clip, and it is shorter than "
        "captions.min_fragment_s = {captions.min_fragment_s:g}",
    )
    # These two also apply to a whole input, which then has its own limit as the detail.
    TOO_SHORT = "too_short", "its clip would be shorter than captions.min_clip_s = {captions.min_clip_s:g}"
    TOO_LONG = "too_long", "it is longer than captions.max_clip_s = {captions.max_clip_s:g}"
