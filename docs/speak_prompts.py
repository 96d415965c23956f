"""Generates the audio for `mosscap evaluate run --audio FOLDER`. Run it in the trainer's environment.

    python speak_prompts.py CHECKPOINT corpus/evaluations/prompts.jsonl FOLDER

Its calls follow MOSS-TTS's fine-tuning guide, but it has not been run.
"""

import json
import sys
from pathlib import Path

import torch
import torchaudio
from transformers import AutoModel, AutoProcessor

checkpoint, prompts, folder = sys.argv[1], *map(Path, sys.argv[2:4])
folder.mkdir(exist_ok=True)
torch.backends.cuda.enable_cudnn_sdp(False)
processor = AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
processor.audio_tokenizer.to("cuda")
options = {"trust_remote_code": True, "dtype": torch.bfloat16, "attn_implementation": "sdpa"}
model = AutoModel.from_pretrained(checkpoint, **options).to("cuda").eval()

for row in map(json.loads, prompts.read_text("utf-8").splitlines()):
    if not (path := folder / f"{row['id']}.wav").exists():
        fields = {name: row.get(name) for name in ("text", "instruction", "tokens", "language")}
        message = processor.build_user_message(reference=row.get("ref_audio"), **fields)
        batch = processor([[message]], mode="generation")
        inputs = {name: batch[name].to("cuda") for name in ("input_ids", "attention_mask")}
        [reply] = processor.decode(model.generate(**inputs, max_new_tokens=800, do_sample=True))
        torchaudio.save(path, reply.audio_codes_list[0], processor.model_config.sampling_rate)
