"""Transcription alone: ours, stock transformers and peers, on the same windows. Loading is not timed.

    python -m benchmarks.speed.transcribers NAME MANIFEST

Peers are no dependency of mosscap. One that is not installed, or whose model cannot be had, says so.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mosscap_resources.asr.registry import AsrSettings, transcribe
from mosscap_resources.audio.decode import stream_audio
from mosscap_resources.inference.devices import ComputeSettings, thread_count
from mosscap_resources.records import MODEL_SAMPLE_RATE, AudioRef, Wave

COMPUTE = ComputeSettings(device="cpu")
WINDOW, SEARCHED, STEP = (round(seconds * MODEL_SAMPLE_RATE) for seconds in (30, 10, 0.2))

Transcriber = Callable[[list[Wave], str], list[str]]


def ours() -> Transcriber:
    return lambda waves, language: [
        " ".join(word.text for word in words) for words in transcribe(waves, AsrSettings(), COMPUTE, language)
    ]


def stock() -> Transcriber:
    import torch
    from transformers import AutoProcessor, ParakeetForTDT

    from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL, REVISIONS, fetch

    # By name, because mosscap does not fetch the processor's files.
    processor = AutoProcessor.from_pretrained(DEFAULT_MODEL, revision=REVISIONS[DEFAULT_MODEL])
    model = ParakeetForTDT.from_pretrained(fetch()).eval()

    @torch.inference_mode()
    def one(wave: Wave) -> str:
        inputs = processor(wave, sampling_rate=MODEL_SAMPLE_RATE, return_tensors="pt")
        output = model.generate(**inputs, return_dict_in_generate=True)
        return processor.decode(output.sequences, skip_special_tokens=True)[0]

    return lambda waves, _: list(map(one, waves))


def onnx_asr() -> Transcriber:
    from onnx_asr import load_model
    from onnxruntime import SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = thread_count(COMPUTE)
    model = load_model("nemo-parakeet-tdt-0.6b-v3", quantization="int8", sess_options=options)
    return lambda waves, _: list(map(model.recognize, waves))


def sherpa_onnx() -> Transcriber:
    from huggingface_hub import snapshot_download
    from sherpa_onnx import OfflineRecognizer

    folder = snapshot_download("csukuangfj/sherpa-onnx-nemo-parakeet-tdt-0.6b-v3-int8")
    files = [f"{folder}/{part}.int8.onnx" for part in ("encoder", "decoder", "joiner")]
    model = OfflineRecognizer.from_transducer(
        *files, f"{folder}/tokens.txt", num_threads=thread_count(COMPUTE), model_type="nemo_transducer"
    )

    def one(wave: Wave) -> str:
        stream = model.create_stream()
        stream.accept_waveform(MODEL_SAMPLE_RATE, wave)
        model.decode_stream(stream)
        return stream.result.text

    return lambda waves, _: list(map(one, waves))


def faster_whisper() -> Transcriber:
    """Whisper-small in int8, greedy and without word times: its quickest useful setting."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    with tempfile.TemporaryDirectory() as folder:
        converter = TransformersConverter("openai/whisper-small", copy_files=["tokenizer.json"])
        converter.convert(folder, quantization="int8", force=True)
        model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=thread_count(COMPUTE))

    def one(wave: Wave, language: str) -> str:
        segments, _ = model.transcribe(wave, language, beam_size=1, temperature=0, without_timestamps=True)
        return " ".join(segment.text for segment in segments)

    return lambda waves, language: [one(wave, language) for wave in waves]


PEERS = {each.__name__: each for each in (onnx_asr, sherpa_onnx, faster_whisper)}


def windows(path: str) -> list[Wave]:
    """Of at most 30 s, each cut at the quietest of its last 10 s."""
    rest, cut = np.concatenate(list(stream_audio(AudioRef(path), (1.0,)))), []
    while len(rest) > WINDOW:
        quietest = int(rest[WINDOW - SEARCHED : WINDOW].reshape(-1, STEP).std(axis=1).argmin())
        window, rest = np.split(rest, [WINDOW - SEARCHED + quietest * STEP + STEP // 2])
        cut.append(window)
    return [*cut, rest]


def timed(transcriber: Transcriber, rows: list[dict[str, str]]) -> dict:
    for language in (languages := sorted({row["language"] for row in rows})):
        transcriber([np.random.default_rng(0).normal(0, 0.01, STEP).astype(np.float32)], language)
    start, texts = time.perf_counter(), {}
    for language in languages:
        own = {row["audio"]: windows(row["audio"]) for row in rows if row["language"] == language}
        heard = iter(transcriber([wave for waves in own.values() for wave in waves], language))
        texts |= {path: " ".join(next(heard) for _ in waves) for path, waves in own.items()}
    return {"seconds": time.perf_counter() - start, "texts": texts}


def main(name: str, manifest: str) -> dict:
    try:
        transcriber = {"ours": ours, "stock": stock, **PEERS}[name]()
    except Exception as error:  # Peers fail in their own ways.
        if name not in PEERS:
            raise
        return {"failure": f"{type(error).__name__}: {' '.join(str(error).split())[:70]}"}
    return timed(transcriber, list(map(json.loads, Path(manifest).read_text().splitlines())))


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
