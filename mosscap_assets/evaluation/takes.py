"""Gets each prompt's audio, from a speech server or from a folder."""

import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2

from mosscap_assets.captioning.markup import FRAMES_PER_SECOND
from mosscap_assets.evaluation.prompts import Prompt
from mosscap_resources.errors import MosscapError
from mosscap_resources.sources.formats.file_types import FileType, file_type, starts_like_media
from mosscap_resources.system.files import atomic_write
from mosscap_resources.system.progress import progress_bar
from mosscap_resources.system.threads import raise_if_cancelled, thread_map

ENDPOINT = "/v1/audio/speech"
RETRY_WAITS_S = (0.2, 1.0, 4.0)
RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
MOST_BYTES_PER_S = 48_000 * 2 * 4
"""Stereo floats. A reply is cut off once it must be longer than any take may be."""
MOST_UNANSWERED = 8


def takes_in(folder: Path, prompts: Sequence[Prompt]) -> dict[str, Path]:
    """By the id of the prompt that each audio file is named for."""
    if not folder.is_dir():
        raise MosscapError(f"{folder} is not a folder.")
    ids, found = {prompt.id.lower(): prompt.id for prompt in prompts}, dict[str, Path]()
    for path in sorted(folder.iterdir()):
        if (name := ids.get(path.stem.lower())) and file_type(path.name) is FileType.AUDIO:
            if name in found:
                raise MosscapError(f"{path} and {found[name].name} are both takes of {name}. Keep one.")
            found[name] = path.resolve()
    return found


@dataclass
class SpeechServer:
    address: str
    parallel: int
    timeout_s: float
    fields: Mapping[str, Any]
    """Added to every request."""
    _unanswered: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        try:
            url = httpx2.URL(self.address)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise MosscapError(f"--server {self.address}: give an address such as http://127.0.0.1:8000.")
        self._url = url.copy_with(
            path=url.path.rstrip("/").removesuffix(ENDPOINT).removesuffix("/v1") + ENDPOINT
        )

    def generate(self, prompts: Sequence[Prompt], folder: Path) -> dict[str, str]:
        """Fills `folder` with the takes that it lacks. Returns why there is none, by id."""
        folder.mkdir(parents=True, exist_ok=True)
        made = takes_in(folder, prompts)
        missing, refusals = [prompt for prompt in prompts if prompt.id not in made], dict[str, str]()
        # A proxy or a redirect would send the prompts to a host that the user did not name.
        client = httpx2.Client(timeout=self.timeout_s, trust_env=False, follow_redirects=False)
        with client, progress_bar("Generating", len(prompts), "takes") as bar:
            bar.update(len(made))
            answers = thread_map(lambda each: self._take(client, each, folder), missing, self.parallel)
            for prompt, refusal in zip(missing, answers, strict=True):
                refusals |= {prompt.id: refusal} if refusal else {}
                bar.update(1)
        return refusals

    def _take(self, client: httpx2.Client, prompt: Prompt, folder: Path) -> str:
        if self._unanswered >= MOST_UNANSWERED:
            raise MosscapError(
                f"No server answers at {self._url.netloc.decode()}. The takes so far are kept; run the same "
                "command to resume."
            )
        for wait_s in (*RETRY_WAITS_S, 0):
            is_unanswered = False
            try:
                status, data = self._request(client, prompt)
            except httpx2.HTTPError as error:
                is_unanswered = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                status, data = RETRIED_STATUSES[0], f"{type(error).__name__}: {error}".encode()
            if status not in RETRIED_STATUSES:
                break
            time.sleep(wait_s)
        self._unanswered = self._unanswered + 1 if is_unanswered else 0
        if status != httpx2.codes.OK or not starts_like_media(data[:4096]):
            return f"status {status}: {' '.join(data[:200].decode(errors='replace').split())}"
        with atomic_write(folder / f"{prompt.id}.wav") as partial:
            partial.write_bytes(data)
        return ""

    def _request(self, client: httpx2.Client, prompt: Prompt) -> tuple[int, bytes]:
        body = {
            "input": prompt.text,
            "instructions": prompt.instruction,
            "language": prompt.language,
            "token_count": prompt.tokens,
            "ref_audio": prompt.ref_audio,
            "seed": zlib.crc32(prompt.id.encode()) >> 1,
            "max_new_tokens": round((prompt.longest_s + 1) * FRAMES_PER_SECOND),
        }
        data, deadline = bytearray(), time.monotonic() + self.timeout_s
        given = {name: value for name, value in body.items() if value is not None} | dict(self.fields)
        with client.stream("POST", self._url, json=given) as response:
            for chunk in response.iter_bytes():
                raise_if_cancelled()
                data += chunk
                if len(data) > (prompt.longest_s + 1) * MOST_BYTES_PER_S:
                    break
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout(f"the reply took over {self.timeout_s:g} s")
        return response.status_code, bytes(data)
