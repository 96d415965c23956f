"""Run the NeMo back end on the real library and compare its words with the default back end's.

    python -m benchmarks.hardware.nemo DATA [--archive parakeet.nemo]

Needs the nemo extra. Unless the archive exists, it is built from the default Parakeet's weights, so both
back ends run the same model in float32 and must agree.
"""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.running import command_line
from mosscap_assets.fitting.shipped.corpus import read_takes
from mosscap_resources.asr import nemo
from mosscap_resources.asr.parakeet import backend as parakeet
from mosscap_resources.asr.parakeet.model import fetch
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.checkpoint import WEIGHTS, read_json
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE

MODULES = "nemo.collections.asr.modules"
NEMO_NAMES = {
    r"^encoder\.subsampling\.layers": "encoder.pre_encode.conv",
    r"^encoder\.subsampling\.linear": "encoder.pre_encode.out",
    r"self_attn\.([qkv])_proj": r"self_attn.linear_\1",
    r"self_attn\.o_proj": "self_attn.linear_out",
    r"self_attn\.relative_k_proj": "self_attn.linear_pos",
    r"self_attn\.bias_([uv])": r"self_attn.pos_bias_\1",
    r"conv\.norm": "conv.batch_norm",
    r"^decoder\.embedding": "decoder.prediction.embed",
    r"^decoder\.lstm": "decoder.prediction.dec_rnn.lstm",
    r"^decoder\.decoder_projector": "joint.pred",
    r"^encoder_projector": "joint.enc",
    r"^joint\.head": "joint.joint_net.1",
}


def new_model(config: dict[str, Any], vocabulary: list[str], tokenizer: Path) -> Any:
    """An untrained transducer with the sizes of a transformers Parakeet config; TDT if it has durations."""
    models = nemo.import_nemo()
    from omegaconf import OmegaConf

    encoder, width, durations = config["encoder_config"], config["decoder_hidden_size"], config["durations"]
    _write_tokenizer(tokenizer, vocabulary)
    settings = {
        "sample_rate": MODEL_SAMPLE_RATE,
        "tokenizer": {"dir": str(tokenizer), "type": "bpe"},
        "model_defaults": {"enc_hidden": encoder["hidden_size"], "pred_hidden": width},
        "preprocessor": {
            "_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor",
            "sample_rate": MODEL_SAMPLE_RATE,
            "features": encoder["num_mel_bins"],
            "window_size": 0.025,
            "window_stride": 0.01,
            "n_fft": 512,
        },
        "encoder": {
            "_target_": f"{MODULES}.ConformerEncoder",
            "feat_in": encoder["num_mel_bins"],
            "n_layers": encoder["num_hidden_layers"],
            "d_model": encoder["hidden_size"],
            "n_heads": encoder["num_attention_heads"],
            "subsampling": "dw_striding",
            "subsampling_factor": 8,
            "subsampling_conv_channels": encoder["subsampling_conv_channels"],
            "conv_kernel_size": 9,
            "use_bias": False,
            "xscaling": False,
        },
        "decoder": {
            "_target_": f"{MODULES}.RNNTDecoder",
            "prednet": {"pred_hidden": width, "pred_rnn_layers": 2},
        },
        "joint": {
            "_target_": f"{MODULES}.RNNTJoint",
            "num_extra_outputs": len(durations),
            "jointnet": {"joint_hidden": width, "activation": "relu"},
        },
        "decoding": {"strategy": "greedy_batch", "greedy": {"max_symbols": 10}},
    }
    if durations:
        settings["decoding"] |= {"model_type": "tdt", "durations": durations}
        settings["loss"] = {"loss_name": "tdt", "tdt_kwargs": {"durations": durations}}
    return models.EncDecRNNTBPEModel(OmegaConf.create(settings))


def _write_tokenizer(folder: Path, vocabulary: list[str]) -> None:
    from sentencepiece import sentencepiece_model_pb2 as format

    model = format.ModelProto()
    model.trainer_spec.model_type = format.TrainerSpec.BPE
    kinds = format.ModelProto.SentencePiece
    for index, piece in enumerate(vocabulary):
        model.pieces.add(piece=piece, score=-index, type=kinds.UNKNOWN if piece == "<unk>" else kinds.NORMAL)
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")


def build_archive(path: Path, scratch: Path) -> None:
    from safetensors.torch import load_file

    folder = fetch()
    ids = read_json(folder / "tokenizer.json")["model"]["vocab"]
    model = new_model(read_json(folder / "config.json"), sorted(ids, key=ids.get), scratch)
    state = {name: value for name, value in model.state_dict().items() if name.startswith("preprocessor.")}
    for name, value in load_file(folder / WEIGHTS).items():
        for pattern, replacement in NEMO_NAMES.items():
            name = re.sub(pattern, replacement, name)
        state[name] = value
    model.load_state_dict(state)
    model.save_to(str(path))


def compare(data: Path, archive: Path) -> bool:
    fleurs = [take for take in read_takes(data / "speech", "fleurs") if take.language in parakeet.LANGUAGES]
    waves = [load_audio(take.path) for take in fleurs[::2] + read_takes(data / "speech", "ljspeech")[:4]]
    compute = ComputeSettings(precision="float32")
    theirs = nemo.load(str(archive), compute).transcribe(waves, "en")
    ours = parakeet.load(parakeet.DEFAULT_MODEL, compute).transcribe(waves, "en")

    pairs, same = [], 0
    for one, other in zip(ours, theirs, strict=True):
        texts = [" ".join(word.text for word in words) for words in (one, other)]
        if texts[0] == texts[1]:
            same += 1
            pairs += zip(one, other, strict=True)
        else:
            print(f"default: {texts[0]}\nnemo:    {texts[1]}")
    seconds = sum(map(len, waves)) / MODEL_SAMPLE_RATE
    print(f"{same} of {len(waves)} clips ({seconds:.0f} s) have the same words; {len(pairs)} words compared")
    for field in ("start_s", "end_s", "confidence") if pairs else ():
        gaps = np.array([abs(getattr(one, field) - getattr(other, field)) for one, other in pairs])
        print(f"{field}: largest difference {gaps.max():.4f}, mean {gaps.mean():.4f}")
    return same == len(waves)


if __name__ == "__main__":
    option = {"type": Path, "help": "A .nemo to use, or where to keep the one that is built."}
    with command_line(__doc__, archive=option) as arguments:
        archive = arguments.archive or arguments.scratch / "parakeet.nemo"
        if not archive.exists():
            build_archive(archive, arguments.scratch)
        sys.exit(not compare(arguments.data, archive))
