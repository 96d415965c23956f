"""A project's clips for a training loop, which draws a fresh variant of each every epoch."""

import json
import re
from collections.abc import Iterable, Iterator
from glob import glob
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON, LEXICON_FILE, load_lexicon
from mosscap_assets.training_prompts.export.layout import CLIPS_FILE, ORIGIN_FIELDS
from mosscap_assets.training_prompts.references import ReferenceClip, References
from mosscap_assets.training_prompts.render import AugmentSettings, Notation, render_variant
from mosscap_resources.config.section import Section
from mosscap_resources.config.settings_file import SettingsFile
from mosscap_resources.errors import MosscapError

_AUDIO = re.compile(rb'"audio": ?("(?:[^"\\]|\\.)*")')


class _Export(Section):
    model_config = ConfigDict(extra="ignore")

    notation: Notation = "inline"
    reference_share: float = 0


class _Tables(Section):
    """Those of mosscap.toml that shape a row. The others would import the whole pipeline."""

    model_config = ConfigDict(extra="ignore")

    augment: AugmentSettings = AugmentSettings()
    export: _Export = _Export()


class _PreparedCodes:
    """Finds a clip's line by its place in the file, since the codes of a corpus do not fit in memory."""

    def __init__(self, pattern: str | Path) -> None:
        self._pattern, self._places = pattern, dict[tuple[str, ...], tuple[str, int]]()
        paths = [str(pattern)] if Path(pattern).is_file() else sorted(glob(str(pattern)))  # noqa: PTH207
        for path in paths:
            with Path(path).open("rb") as file:
                offset = 0
                for line in file:
                    if b'"audio_codes"' in line and (found := _AUDIO.search(line)):
                        self._places.setdefault(_clip_key(json.loads(found[1])), (path, offset))
                    offset += len(line)

    def require(self, clips: Iterable[str]) -> None:
        if lacking := [audio for audio in clips if _clip_key(audio) not in self._places]:
            raise MosscapError(
                f"{self._pattern} has no audio_codes for {len(lacking):,} clips, such as {lacking[0]}. "
                "Run prepare_data.py on the current export."
            )

    def of(self, audio: str) -> Any:
        path, offset = self._places[_clip_key(audio)]
        with Path(path).open("rb") as file:
            file.seek(offset)
            return json.loads(file.readline())["audio_codes"]


def _clip_key(audio: str) -> tuple[str, ...]:
    """A clip's folder has its gain, and its name its span. The export may have moved since."""
    return Path(audio).parts[-2:]


class StoredClips:
    """One split of a project's export as a map-style PyTorch dataset, with the project's settings."""

    def __init__(
        self,
        project: str | Path,
        split: str = "train",
        settings: AugmentSettings | None = None,
        prepared: str | Path | None = None,
    ) -> None:
        """`prepared` is the trainer's prepared file of this split, or a glob of its shards."""
        project = Path(project).resolve()
        tables = SettingsFile(_Tables).read(project, {})
        self._folder, self._notation, self._epoch = project / "export", tables.export.notation, 0
        # As it was when the clips were stored, even if the next run would replace it.
        self.lexicon = load_lexicon(own if (own := project / LEXICON_FILE).exists() else DEFAULT_LEXICON)
        self.settings = settings or tables.augment
        path, share = self._folder / CLIPS_FILE, tables.export.reference_share
        try:
            # Kept as text: parsed clips take several times the memory, in every data loader worker.
            with path.open(encoding="utf-8") as file:
                self._lines = [line for line in file if json.loads(line)["split"] == split]
            fields_of = itemgetter(*ReferenceClip._fields)
            clips = (ReferenceClip(*fields_of(json.loads(line))) for line in self._lines)
            self._references = References(clips, share, self.settings.seed, self._notation) if share else None
        except (OSError, ValueError, KeyError) as error:
            raise MosscapError(
                f"{path}: cannot read the stored clips ({error}). Run `mosscap run`."
            ) from None
        if not self._lines:
            raise MosscapError(f"{path}: no clip is in the split {split!r}.")
        self._codes = _PreparedCodes(prepared) if prepared else None
        if self._codes:
            self._codes.require(json.loads(line)["audio"] for line in self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.row(index, self._epoch)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def set_epoch(self, epoch: int) -> None:
        """Indexing and iterating give this variant of each clip from now on."""
        self._epoch = epoch

    def row(self, index: int, variant: int) -> dict[str, Any]:
        """The trainer's row for one clip, with `audio` and `ref_audio` as absolute paths."""
        line = json.loads(self._lines[index])
        row = render_variant(line["clip"], variant, self.settings, self.lexicon, self._notation)
        row["audio"] = str(self._folder / line["audio"])
        if self._references and (reference := self._references.draw(line["clip_id"], variant)):
            row["ref_audio"] = str(self._folder / reference)
        if self._codes:
            row |= {
                f"{name}_codes": self._codes.of(row[name]) for name in ("audio", "ref_audio") if name in row
            }
        return row | {field: line[field] for field in ORIGIN_FIELDS if field in line}
