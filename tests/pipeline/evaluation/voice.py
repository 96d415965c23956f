"""Piper behind a speech server on loopback, wrapped so that a test decides what it obeys."""

import io
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import soundfile
import soxr

from mosscap_assets.captioning.lexicon import concept_of, load_lexicon
from mosscap_assets.training_prompts.notation.inline import parse
from mosscap_resources.inference.hub import fetch

RATE = 22_050
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
}
STRENGTH = {"1": 0.4, "2": 0.7, "3": 1.0, "4": 1.3}
SPEAKING = threading.Lock()


@cache
def piper(name):
    from piper import PiperVoice

    return PiperVoice.load(
        fetch("rhasspy/piper-voices", [VOICES[name], VOICES[name] + ".json"]) / VOICES[name]
    )


@cache
def slots():
    return {phrase: slot for slot, (_, phrases) in load_lexicon().slots.items() for phrase in phrases}


def say(words, pace=0.0, pitch=0.0, loudness=0.0, voice="ljspeech"):
    """At 1, a direction asks for 45% in pace, 4 semitones or 8 dB. No two takes are alike."""
    from piper import SynthesisConfig

    higher = 2 ** (4 * pitch / 12)
    config = SynthesisConfig(length_scale=higher / 1.45**pace, normalize_audio=False)
    with SPEAKING:
        wave = np.concatenate([chunk.audio_float_array for chunk in piper(voice).synthesize(words, config)])
    return soxr.resample(wave, RATE * higher, RATE) * 0.3 * 10 ** (8 * loudness / 20)


@dataclass
class Voice:
    obeys: tuple = ()
    requests: list = field(default_factory=list)

    def speak(self, request):
        waves = []
        for unit in parse(request["input"]).units:
            slot = slots().get(unit.caption, ":")
            concept, asked = concept_of(slot), {}
            if concept[:-1] in self.obeys:
                asked[concept[:-1]] = STRENGTH.get(slot.rpartition(":")[2][0], 0.7) * (
                    1 if concept[-1] == "+" else -1
                )
            for sentence in re.split(r"(?<=\.) ", unit.words):
                waves += [say(sentence, **asked), np.zeros(RATE // 5)]
                asked = {}
            if unit.pause_after_s and "pause" in self.obeys:
                waves.append(np.zeros(round((unit.pause_after_s - 0.3) * RATE)))
        return np.concatenate(waves)

    def answer(self, request):
        """A status and the chunks of a body."""
        soundfile.write(file := io.BytesIO(), self.speak(request), RATE, format="WAV")
        return 200, [file.getvalue()]


@contextmanager
def serving(voice):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            voice.requests.append((self.path, request))
            status, chunks = voice.answer(request)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            try:
                for chunk in chunks:
                    self.wfile.write(chunk)
            except ConnectionError:
                pass

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
