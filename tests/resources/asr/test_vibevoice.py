"""transformers' real processor, model and parser, on a tiny configuration with random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    Qwen2Tokenizer,
    VibeVoiceAcousticTokenizerFeatureExtractor,
    VibeVoiceAsrConfig,
    VibeVoiceAsrForConditionalGeneration,
    VibeVoiceAsrProcessor,
)

from mosscap_resources.asr import vibevoice
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings

TEMPLATE = "<|object_ref_start|><|box_start|><|object_ref_end|> <|AUDIO_DURATION|> seconds"
MARKERS = ["<|object_ref_start|>", "<|object_ref_end|>", "<|box_start|>"]
NOISE = np.random.default_rng(0).normal(0, 0.1, 64_000).astype(np.float32)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vibevoice")
    vocabulary = {token: index for index, token in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = Qwen2Tokenizer(vocab=vocabulary, merges=[], extra_special_tokens=MARKERS)
    processor = VibeVoiceAsrProcessor(VibeVoiceAcousticTokenizerFeatureExtractor(), tokenizer, TEMPLATE)
    processor.save_pretrained(folder)
    encoder = {"hidden_size": 4, "num_filters": 1, "depths": [1] * 7, "initializer_range": 0.5}
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "initializer_range": 0.5}
    config = VibeVoiceAsrConfig(
        acoustic_tokenizer_encoder_config=dict(encoder),
        semantic_tokenizer_encoder_config=dict(encoder),
        text_config=sizes
        | {"vocab_size": len(tokenizer), "num_attention_heads": 2, "num_key_value_heads": 2},
        audio_token_id=processor.audio_token_id,
    )
    torch.manual_seed(0)
    model = VibeVoiceAsrForConditionalGeneration(config)
    model.generation_config.update(eos_token_id=tokenizer.eos_token_id, pad_token_id=tokenizer.pad_token_id)
    model.save_pretrained(folder, max_shard_size="100KB")
    return folder


@pytest.fixture
def recognizer(tiny):
    # A model this small spends most of its time waiting for other threads.
    threads = torch.get_num_threads()
    yield vibevoice.load(str(tiny), ComputeSettings(device="cpu", threads=1))
    torch.set_num_threads(threads)


def make_it_write(recognizer, *replies):
    """Let the real model generate, but steer each row's tokens. Returns its own logits, and the hook."""
    tokenizer = recognizer.processor.tokenizer
    scripts = [tokenizer.encode(reply) for reply in replies]
    steps = []

    def steer(_module, _inputs, logits):
        wanted = [
            script[len(steps)] if len(steps) < len(script) else tokenizer.eos_token_id for script in scripts
        ]
        steps.append(logits[:, -1].clone())
        return torch.nn.functional.one_hot(torch.tensor(wanted), logits.shape[-1])[:, None].float()

    return steps, recognizer.model.lm_head.register_forward_hook(steer)


def segment(start, end, speaker, content):
    return {"Start": start, "End": end, "Speaker": speaker, "Content": content}


def test_segments_become_timed_words_with_speakers(recognizer):
    talk = [segment(0, 1.5, 0, "Is it you?"), segment(2, 4, 1, "[Laughs] Yes.")]
    other = [segment(0, 1, 0, "Hello.")]
    make_it_write(recognizer, *("assistant\n" + json.dumps(reply) for reply in (talk, other)))

    second, silent, first = recognizer.transcribe([NOISE[:16_000], np.zeros(800, np.float32), NOISE], "en")

    assert [word.text for word in first] == ["Is", "it", "you?", "Yes."]
    assert (first[0].start_s, first[2].end_s, first[3].start_s, first[3].end_s) == (0, 1.5, 2, 4)
    assert first[0].speaker == first[2].speaker != first[3].speaker
    assert [word.text for word in second] == ["Hello."] and silent == []
    assert second[0].speaker != first[0].speaker, "speaker 0 of another window may be someone else"


def test_the_model_hears_24_khz_and_the_same_thing_alone_as_in_a_batch(recognizer):
    heard = []
    encoder = recognizer.model.model.acoustic_tokenizer_encoder
    encoder.register_forward_pre_hook(lambda _module, inputs: heard.append(inputs[0].shape[-1]))
    first_logits = []
    for waves in ([NOISE[:32_000]], [NOISE, NOISE[:32_000]]):
        steps, hook = make_it_write(recognizer, *["[]"] * len(waves))
        recognizer.transcribe(waves, "en")
        hook.remove()
        first_logits.append(steps[0][-1])
    assert heard == [48_000, 96_000]
    torch.testing.assert_close(*first_logits, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("reply", "texts"),
    [
        ("I cannot hear anything", []),
        ('[{"Start":0,"End":1,"Speaker":0,"Content":"Kept."},{"Start":1,"End":2,"Content":"cut o', ["Kept."]),
        ('[{"Start":0,"End":4,"Content":"[Music]"},{"Content":"untimed"}]', []),
        ('[{"Start":9,"End":12,"Speaker":0,"Content":"Past the end."}]', []),
    ],
)
def test_only_whole_timed_speech_is_kept(recognizer, reply, texts):
    make_it_write(recognizer, reply)
    assert [word.text for word in recognizer.transcribe([NOISE], "en")[0]] == texts


def test_a_missing_shard_is_named_before_any_work(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    shard = max(folder.glob("*.safetensors"))
    shard.unlink()
    with pytest.raises(MosscapError, match=f"lacks {shard.name}"):
        vibevoice.prepare(str(folder))
