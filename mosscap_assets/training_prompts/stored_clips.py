"""A project's clips for a training loop, which draws a fresh variant of each every epoch."""

import json
from pathlib import Path
from typing import Any

from mosscap_assets.captioning.lexicon import load_lexicon
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_resources.errors import MosscapError
from mosscap_resources.files import read_toml


class StoredClips:
    """The clips of one split of a project's export, with the project's lexicon and [augment] settings."""

    def __init__(
        self, project: str | Path, split: str = "train", settings: AugmentSettings | None = None
    ) -> None:
        project = Path(project).resolve()
        self._folder = project / "export"
        self.lexicon = load_lexicon(project / "lexicon.toml")
        self.settings = settings or _augment_settings(project / "mosscap.toml")
        path = self._folder / "clips.jsonl"
        try:
            # Kept as text: parsed clips take several times the memory, in every data loader worker.
            with path.open(encoding="utf-8") as file:
                self._lines = [line for line in file if json.loads(line)["split"] == split]
        except (OSError, ValueError) as error:
            raise MosscapError(
                f"{path}: cannot read the stored clips ({error}). Run `mosscap run`."
            ) from None
        if not self._lines:
            raise MosscapError(f"{path}: no clip is in the split {split!r}.")

    def __len__(self) -> int:
        return len(self._lines)

    def row(self, index: int, variant: int) -> dict[str, Any]:
        """The trainer's row for one clip, with `audio` as an absolute path."""
        line = json.loads(self._lines[index])
        row = render_variant(line["clip"], variant, self.settings, self.lexicon)
        return {**row, "audio": str(self._folder / line["audio"])}


def _augment_settings(path: Path) -> AugmentSettings:
    try:
        return AugmentSettings.model_validate(read_toml(path).get("augment", {}))
    except ValueError as error:
        raise MosscapError(f"{path}: cannot read the [augment] settings: {error}") from None
