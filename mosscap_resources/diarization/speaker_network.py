"""A trained ONNX speaker network, such as WeSpeaker's or 3D-Speaker's, as the source of embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mosscap_resources.dsp.spectra import HOP, log_scale, mel_filters, power_spectrum
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.onnx_sessions import open_session
from mosscap_resources.records import MODEL_SAMPLE_RATE, Floats, Wave
from mosscap_resources.system.threads import thread_map

BANDS = 80
FRAME, FFT_SIZE = 400, 512


_KALDI_SCALE = log_scale(700)


class SpeakerNetwork:
    """Its one input is a waveform, [batch, samples], or Kaldi filter banks, [batch, frames, 80]."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._session = open_session(path)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise MosscapError(f"Cannot load the speaker network {path}: {error}") from error
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        vectors = [output.name for output in outputs if len(output.shape) == 2]
        if not vectors or not (len(shape) == 2 or shape[2:] == [BANDS]):
            raise MosscapError(
                f"The speaker network {path} takes {[each.shape for each in inputs]} and gives "
                f"{[each.shape for each in outputs]}. It must take [batch, frames, {BANDS}] filter banks or "
                "[batch, samples] at 16 kHz, and give [batch, size]."
            )
        self._input, self._takes_waves, self._output = inputs[0].name, len(shape) == 2, vectors[-1]
        self.size = len(self._embed(np.random.default_rng(0).random(MODEL_SAMPLE_RATE, np.float32) - 0.5))

    def embed(self, waves: Sequence[Wave], threads: int) -> Floats:
        return np.stack(list(thread_map(self._embed, waves, threads)))

    def _embed(self, wave: Wave) -> Floats:
        given = wave if self._takes_waves else filter_banks(wave)
        try:
            [[vector]] = self._session.run([self._output], {self._input: given[None]})
        except Exception as error:
            raise MosscapError(f"The speaker network {self._path} failed: {error}") from error
        if not np.isfinite(vector).all():
            raise MosscapError(f"The speaker network {self._path} gave values that are not numbers.")
        return np.asarray(vector, np.float32)


def filter_banks(wave: Wave) -> Floats:
    """Kaldi's log mel energies, less their mean over time."""
    frames = sliding_window_view(wave * 32768, FRAME)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = power_spectrum(emphasised * (np.hanning(FRAME) ** 0.85).astype(np.float32), FFT_SIZE)
    filters = mel_filters(FFT_SIZE, BANDS, _KALDI_SCALE, (20, MODEL_SAMPLE_RATE / 2), kaldi=True)
    banks = np.log(np.maximum(np.einsum("fb,bm->fm", power, filters), np.finfo(np.float32).eps))
    return np.asarray(banks - banks.mean(axis=0), np.float32)
