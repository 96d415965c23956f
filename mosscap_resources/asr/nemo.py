"""NVIDIA NeMo's transducer models (TDT and RNN-T). Importing this needs no NeMo."""

import logging
import os
import tarfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mosscap_resources.asr.base import Recognizer
from mosscap_resources.asr.parakeet import backend as parakeet
from mosscap_resources.asr.words import Subword, join_subwords
from mosscap_resources.dsp.spectra import pad_to
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.devices import ComputeSettings, torch_device, torch_dtype, unpadded_on_cpu
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave, Word

VERSION = 1
DEFAULT_MODEL = parakeet.DEFAULT_MODEL
REVISIONS = parakeet.REVISIONS
LANGUAGES = parakeet.LANGUAGES

SUFFIX = ".nemo"
SHORTEST_SAMPLES = MODEL_SAMPLE_RATE
"""NeMo pads a shorter wave on both sides, which would shift its word times."""
TOKEN_PROBABILITIES = {
    "preserve_frame_confidence": True,
    "preserve_token_confidence": True,
    # NeMo's own word confidence raises when its word count and the text's differ.
    "preserve_word_confidence": False,
    "exclude_blank": True,
    "tdt_include_duration": False,
    "method_cfg": {"name": "max_prob", "alpha": 1.0},
}


def prepare(model: str) -> None:
    _archive(model)


def load(model: str, compute: ComputeSettings) -> Recognizer:
    return NemoRecognizer(_archive(model), compute)


def import_nemo() -> Any:
    """`nemo.collections.asr.models`, quiet and with its telemetry off."""
    os.environ.update(WANDB_MODE="disabled", WANDB_ERROR_REPORTING="false")
    logging.getLogger("nv_one_logger").setLevel(logging.ERROR)
    # NeMo starts its OneLogger telemetry on import if RANK is 0, as job launchers set it.
    rank = os.environ.pop("RANK", None)
    try:
        from nemo.utils import logging as nemo_logging

        # A filter, because transcribe() resets the level.
        logging.getLogger("nemo_logger").addFilter(lambda record: record.levelno >= nemo_logging.ERROR)
        from nemo.collections.asr import models
    finally:
        if rank is not None:
            os.environ["RANK"] = rank
    return models


class NemoRecognizer:
    def __init__(self, archive: Path, compute: ComputeSettings) -> None:
        models = import_nemo()
        from omegaconf import OmegaConf

        self._device, self._dtype = torch_device(compute), torch_dtype(compute)
        # In NeMo's batched TDT loop a token's duration can come from the frame after it while other waves
        # catch up.
        self._batcher = PaddedBatcher(unpadded_on_cpu(compute))
        try:
            self._model = models.ASRModel.restore_from(str(archive), map_location=self._device).eval()
        except Exception as error:  # NeMo, Hydra and torch each raise their own kinds.
            raise MosscapError(f"NeMo cannot load {archive}: {error}") from error
        if not (isinstance(self._model, models.EncDecRNNTModel) and hasattr(self._model, "tokenizer")):
            raise MosscapError(
                f"{archive} holds a {type(self._model).__name__}. mosscap needs a sub-word transducer "
                f"model, such as {DEFAULT_MODEL}."
            )
        if (rate := self._model.cfg.preprocessor.sample_rate) != MODEL_SAMPLE_RATE:
            raise MosscapError(
                f"{archive} expects audio at {rate} Hz; mosscap needs a {MODEL_SAMPLE_RATE} Hz model."
            )
        self._frame_s = self._model.cfg.preprocessor.window_stride * self._model.encoder.subsampling_factor
        decoding = OmegaConf.to_container(self._model.cfg.decoding, resolve=True) | {
            "strategy": "greedy_batch",
            "compute_timestamps": True,
            "confidence_cfg": TOKEN_PROBABILITIES,
        }
        self._model.change_decoding_strategy(OmegaConf.create(decoding), verbose=False)

    def transcribe(self, waves: Sequence[Wave], language: str) -> list[list[Word]]:
        """These models take no language hint."""
        return self._batcher.run(waves, self._transcribe_batch)

    def _transcribe_batch(self, waves: list[Wave]) -> list[list[Word]]:
        import torch

        padded = [pad_to(wave, SHORTEST_SAMPLES) for wave in waves]
        with torch.autocast("cuda", self._dtype, enabled=self._dtype != torch.float32):
            hypotheses = self._model.transcribe(
                padded, batch_size=len(padded), timestamps=True, verbose=False
            )
        return [
            join_subwords(self._subwords(hypothesis), len(wave) / MODEL_SAMPLE_RATE) if wave.any() else []
            for wave, hypothesis in zip(waves, hypotheses, strict=True)
        ]

    def _subwords(self, hypothesis: Any) -> list[Subword]:
        ids = [int(token) for token in hypothesis.y_sequence]
        texts = self._model.tokenizer.ids_to_tokens(ids)
        return [
            Subword(
                text.replace("▁", " "),
                times["start"],
                max(times["end"], times["start"] + self._frame_s),
                float(probability),
            )
            for text, times, probability in zip(
                texts, hypothesis.timestamp["char"], hypothesis.token_confidence, strict=True
            )
            if not (text.startswith("<") and text.endswith(">"))
        ]


def _archive(model: str) -> Path:
    if find_spec("nemo") is None:
        raise MosscapError(
            'asr.backend = "nemo" needs the nemo extra. In your clone of mosscap, run: pip install ".[nemo]"'
        )
    if model.endswith(SUFFIX) or hub.is_local(model):
        path = Path(model).expanduser()
    else:
        name = model.rpartition("/")[2] + SUFFIX
        path = hub.fetch(model, [name], REVISIONS.get(model)) / name
    if not path.is_file():
        raise MosscapError(f"asr.model: {path} is not a {SUFFIX} file.")
    if not tarfile.is_tarfile(path):
        raise MosscapError(f"asr.model: {path} is damaged or is not a {SUFFIX} archive.")
    return path
