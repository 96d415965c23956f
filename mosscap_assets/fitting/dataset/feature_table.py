"""Features for every segment of every example, cached on disk so that an interrupted fit resumes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.fitting.dataset.examples import Example
from mosscap_assets.fitting.dataset.segments import SEGMENTS_VERSION, SegmentKind, segments_of
from mosscap_resources.audio.decode import load_audio, read_spans
from mosscap_resources.audio.vad import speech_regions
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.probe.features import FEATURE_COUNT, FEATURES_ID
from mosscap_resources.system.files import atomic_write
from mosscap_resources.system.hashing import digest

_BATCH_SAMPLES = 180 * MODEL_SAMPLE_RATE
_LARGE_COLLECTION = 100

Featurise = Callable[[Sequence[Wave]], NDArray[np.float32]]
Segments = list[tuple[SegmentKind, Wave]]


@dataclass(frozen=True)
class FeatureTable:
    """The features of all examples, with one row for each segment."""

    examples: Sequence[Example]
    owner: NDArray[np.intp]
    """The index of each row's example."""
    kind: NDArray[np.uint8]
    features: NDArray[np.float32]

    def having(self, flags: SegmentKind) -> NDArray[np.bool_]:
        return (self.kind & flags) != 0

    @property
    def as_recorded(self) -> NDArray[np.bool_]:
        return ~self.having(SegmentKind.AUGMENTED)

    @property
    def recorded_sentences(self) -> NDArray[np.bool_]:
        """The rows that are most like what the pipeline scores."""
        return self.having(SegmentKind.SENTENCE) & self.as_recorded

    def per_row(self, value: Callable[[Example], object], dtype: type = float) -> NDArray:
        """Each row's example's value. None becomes NaN."""
        return np.array([value(example) for example in self.examples], dtype=dtype)[self.owner]

    def where(self, test: Callable[[Example], object]) -> NDArray[np.bool_]:
        return self.per_row(test, bool)

    @property
    def collections(self) -> NDArray[np.object_]:
        return self.per_row(lambda example: example.collection, object)

    @property
    def speakers(self) -> NDArray[np.object_]:
        return self.per_row(lambda example: example.speaker, object)


class FeatureExtractor:
    def __init__(self, featurise: Featurise, cache: Path, variant: str) -> None:
        """`variant` names whatever else changes the features, such as the encoder's precision."""
        self._featurise = featurise
        self._cache = cache
        self._variant = variant
        self.set_aside: dict[str, str] = {}
        """The path of each unreadable file, with the cause."""

    def table(self, examples: Sequence[Example], advance: Callable[[int], None]) -> FeatureTable:
        sizes = Counter(example.collection for example in examples)
        # A small set is augmented more often, since it has fewer recording conditions of its own.
        passes = {name: 1 if size >= _LARGE_COLLECTION else 2 for name, size in sizes.items()}
        files = [self._file(example, passes[example.collection]) for example in examples]
        missing = {file: example for file, example in zip(files, examples, strict=True) if not file.exists()}
        advance(len(examples) - len(missing))

        batch: dict[Path, Segments] = {}
        for file, segments in self._segment(missing, passes):
            batch[file] = segments
            if sum(len(wave) for segments in batch.values() for _, wave in segments) >= _BATCH_SAMPLES:
                advance(self._store(batch))
                batch = {}
        advance(self._store(batch))
        return _load([pair for pair in zip(examples, files, strict=True) if pair[1].exists()])

    def _file(self, example: Example, passes: int) -> Path:
        recipe = example.sentence or (SEGMENTS_VERSION, passes, bool(example.scores))
        key = digest(FEATURES_ID, self._variant, example.content_id, recipe)
        return self._cache / key[:2] / f"{key}.npy"

    def _segment(
        self, missing: dict[Path, Example], passes: dict[str, int]
    ) -> Iterator[tuple[Path, Segments]]:
        by_recording: dict[str, list[tuple[Path, Example]]] = defaultdict(list)
        for file, example in missing.items():
            by_recording[example.content_id].append((file, example))
        for group in by_recording.values():
            first = group[0][1]
            try:
                if first.sentence is None:
                    yield from ((file, _clip_segments(clip, passes[clip.collection])) for file, clip in group)
                    continue
                spans = sorted((example.sentence, file) for file, example in group if example.sentence)
                waves = read_spans(first.audio, first.mix, [span for span, _ in spans])
                for (_, file), wave in zip(spans, waves, strict=True):
                    yield file, [(SegmentKind.WHOLE | SegmentKind.SENTENCE, wave)]
            except BadRecording as error:
                self.set_aside[first.audio.path] = str(error)

    def _store(self, batch: dict[Path, Segments]) -> int:
        waves = [wave for segments in batch.values() for _, wave in segments]
        features = iter(self._featurise(waves) if waves else ())
        for file, segments in batch.items():
            rows = np.array([np.r_[int(kind), next(features)] for kind, _ in segments], np.float32)
            with atomic_write(file) as partial, partial.open("wb") as out:
                np.save(out, rows)
        return len(batch)


def _clip_segments(example: Example, passes: int) -> Segments:
    wave = load_audio(Path(example.audio.path))
    if len(wave) < 0.3 * MODEL_SAMPLE_RATE:
        raise BadRecording(RejectionReason.TOO_SHORT, "it is shorter than 0.3 s")
    rng = np.random.default_rng(int(example.content_id, 16))
    return list(segments_of(example, wave, speech_regions([wave]), passes, rng))


def _load(stored: Sequence[tuple[Example, Path]]) -> FeatureTable:
    blocks = [np.load(file).reshape(-1, 1 + FEATURE_COUNT) for _, file in stored]
    rows = np.concatenate([np.empty((0, 1 + FEATURE_COUNT), np.float32), *blocks])
    owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    return FeatureTable([example for example, _ in stored], owner, rows[:, 0].astype(np.uint8), rows[:, 1:])
