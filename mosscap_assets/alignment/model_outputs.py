"""What the models made of one recording, kept so that a new rule or transcript does not run them again.

An output is named by a hash of the very samples and texts that the model got.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from mosscap_resources.asr.registry import score_texts, transcribe
from mosscap_resources.diarization.chunks import EmbeddedChunk
from mosscap_resources.diarization.segmentation import AUDIO_FRAME
from mosscap_resources.diarization.segments import Segment
from mosscap_resources.inference.client import Job, Request, Response, gather
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Word
from mosscap_resources.system.hashing import KEY_LENGTH, digest
from mosscap_resources.system.threads import Result

_DECODERS: dict[Callable[..., Any], Callable[[Any], Any]] = {
    transcribe: lambda words: [Word(*word) for word in words],
    score_texts: list,
}


@dataclass
class ModelOutputs:
    stored: dict[str, bytes] = field(default_factory=dict)
    new: dict[str, bytes] = field(default_factory=dict)

    def answering(self, job: Job[Result]) -> Job[Result]:
        """The job, with only those of its requests passed on that have no stored answer."""
        with closing(job):
            responses: Any = None
            while True:
                try:
                    requests = job.send(responses)
                except StopIteration as finished:
                    return finished.value
                responses = yield from gather(map(self._answer, requests))

    def _answer(self, request: Request) -> Job[Response]:
        if not (decode := _DECODERS.get(request.model)):
            [response] = yield [request]
            return response
        names = _names(request)
        unknown = {name: item for name, item in zip(names, request.items, strict=True) if not self._get(name)}
        if unknown:
            [response] = yield [request._replace(items=list(unknown.values()))]
            if isinstance(response, Exception):
                return response
            self.new |= zip(unknown, map(_as_json, response), strict=True)
        # Also when it is new, so that a first run and a later one get the same numbers.
        return [decode(json.loads(self._get(name))) for name in names]

    def voices(self, name: str, embed: Job[list[EmbeddedChunk]]) -> Job[list[EmbeddedChunk]]:
        """The chunks of the whole recording, which `embed` makes if there are none under `name`."""
        if not self._get(name):
            self.new[name] = _pack((yield from embed))
        return _unpack(self._get(name))

    def _get(self, name: str) -> bytes:
        return self.stored.get(name) or self.new.get(name, b"")


def _names(request: Request) -> list[str]:
    options = [each for each in request.options if not isinstance(each, ComputeSettings)]
    salt, names = digest(request.model.__name__, options), []
    for item in request.items:
        wave, *texts = item if isinstance(item, tuple) else [item]
        names.append(hashlib.sha256(f"{salt}{texts!a}".encode() + wave.tobytes()).hexdigest()[:KEY_LENGTH])
    return names


def _as_json(value: object) -> bytes:
    def plain(each: Any) -> object:
        return astuple(each) if isinstance(each, Word) else each.tolist()

    return json.dumps(value, default=plain, separators=(",", ":")).encode()


def _pack(chunks: list[EmbeddedChunk]) -> bytes:
    """JSON, and after it the embeddings, which would be five times as large in that."""
    facts = [(c.start, c.end, [*c.local_speakers.items()], c.overlaps, seconds) for c, seconds, *_ in chunks]
    between = chunks[0].between if chunks else np.zeros(0)
    return _as_json([between, facts]) + b"\n" + np.array([each.vector for each in chunks], "<f4").tobytes()


def _unpack(data: bytes) -> list[EmbeddedChunk]:
    head, _, tail = data.partition(b"\n")
    between, facts = json.loads(head)
    between, no_audio = np.array(between), np.empty(0, AUDIO_FRAME)
    vectors = np.frombuffer(tail, "<f4").astype(float).reshape(len(facts), len(between))
    return [
        EmbeddedChunk(
            Segment(
                start, end, no_audio, {at: np.array(own) for at, own in local}, list(map(tuple, overlaps))
            ),
            seconds,
            vector,
            between,
        )
        for (start, end, local, overlaps, seconds), vector in zip(facts, vectors, strict=True)
    ]
