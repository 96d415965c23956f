"""Chooses the validation clips of each language."""

from collections import Counter, defaultdict

import polars as pl

from mosscap_assets.training_prompts.export.origins import connected_groups
from mosscap_assets.training_prompts.export.settings import Splitting
from mosscap_assets.training_prompts.render import ROUNDING
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.hashing import digest

OVERSHOOT = 1.5
"""How far past the wanted size a last unit may take the split."""

Stratum = tuple[str, str]
"""A language, and a speaker in it or "". Each keeps some clips for training."""


def _by_speaker(clips: pl.DataFrame) -> pl.DataFrame:
    """A unit is all the files that speakers and copies link."""
    unit = connected_groups(clips, "content_id", "take", "person")
    return clips.with_columns(unit=unit, stratum=pl.lit(""), held_as=pl.lit("speakers"))


def _by_file(clips: pl.DataFrame) -> pl.DataFrame:
    return _within_speakers(clips, connected_groups(clips, "content_id", "take"), "recordings")


def _by_span(clips: pl.DataFrame) -> pl.DataFrame:
    return _within_speakers(clips, clips["take"], "recordings")


def _by_clip(clips: pl.DataFrame) -> pl.DataFrame:
    uncopied = clips.filter(pl.col("recording_id").n_unique().over("take") == 1)
    return _within_speakers(uncopied, uncopied["clip_id"], "clips")


def _within_speakers(clips: pl.DataFrame, unit: pl.Series, held_as: str) -> pl.DataFrame:
    """A unit counts to whichever of its speakers has the most: an interview is its host's.

    Unnamed voices count as one speaker, since the same narrator may be behind them all.
    """
    named = clips.with_columns(pl.col("name").fill_null(""), unit=unit)
    counted = named.with_columns(units=pl.col("unit").n_unique().over("language_code", "name"))
    return counted.sort("units", "name").with_columns(
        stratum=pl.col("name").last().over("unit", "language_code"), held_as=pl.lit(held_as)
    )


_WITHIN = (_by_file, _by_span, _by_clip)
_WAYS = {"auto": (_by_speaker, *_WITHIN), "by_speaker": (_by_speaker,), "within_speakers": _WITHIN}


def held_out(clips: pl.DataFrame, share: float, how: Splitting) -> pl.DataFrame:
    """The validation clips' `clip_id` and `held_as`. Each language gives up the largest units that it can."""
    parts = []
    for in_units in _WAYS[how]:
        chosen = _choose(in_units(clips), share)
        parts.append(chosen["clip_id", "held_as"])
        covered = pl.col("language_code").is_in(chosen["language_code"].unique().implode())
        clips = clips.filter(~covered.any().over("take"))
    if (held := pl.concat(parts)).height:
        return held
    why = "no speaker has two clips, other than copies of one take"
    if how == "by_speaker":
        why = "every clip shares a speaker or a recording with the others"
    advice = "Add recordings, or set it to 0" if how == "auto" else 'Try export.split = "auto"'
    raise MosscapError(f"export.validation_share: {why}, so none can be held out. {advice}.")


def _choose(clips: pl.DataFrame, share: float) -> pl.DataFrame:
    hold_out = _HoldOut(clips)
    # A unit can span languages, so those with the least to choose from go first.
    for language in sorted(hold_out.totals, key=lambda code: (hold_out.totals[code], code)):
        hold_out.fill(language, share)
    return clips.filter(pl.col("unit").is_in(hold_out.units))


class _HoldOut:
    def __init__(self, clips: pl.DataFrame) -> None:
        self.units: set[str] = set()
        self.totals = Counter[str]()
        self._held, self._left = Counter[str](), Counter[Stratum]()
        self._sizes: dict[str, list[tuple[Stratum, int]]] = defaultdict(list)
        self._offered: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        sizes = clips.group_by("unit", "language_code", "stratum").len().sort("language_code", "stratum")
        for unit, language, name, size in sizes.iter_rows():
            self._sizes[unit].append(((language, name), size))
            self._offered[language][name].append(unit)
            self._left[language, name] += size
            self.totals[language] += size
        self._stratum_totals = self._left.copy()

    def fill(self, language: str, share: float) -> None:
        """In the order of hashes, which does not depend on file order and changes little as files arrive."""
        offered, wanted = self._offered[language], {code: share * n for code, n in self.totals.items()}
        wanted[language] = 0
        for name in sorted(offered, key=digest):
            wanted[language] += share * self._stratum_totals[language, name]
            for unit in sorted(offered[name], key=digest):
                if self._held[language] >= wanted[language] - ROUNDING:
                    break
                if self._can_hold_out(unit) and self._fits(unit, wanted):
                    self._take(unit)
        if not self._held[language]:
            free = (unit for units in offered.values() for unit in units if self._can_hold_out(unit))
            if smallest := min(((sum(n for _, n in self._sizes[unit]), unit) for unit in free), default=None):
                self._take(smallest[1])

    def _can_hold_out(self, unit: str) -> bool:
        return unit not in self.units and all(n < self._left[stratum] for stratum, n in self._sizes[unit])

    def _fits(self, unit: str, wanted: dict[str, float]) -> bool:
        added = Counter[str]()
        for (language, _), size in self._sizes[unit]:
            added[language] += size
        return all(self._held[code] + n <= wanted[code] * OVERSHOOT + ROUNDING for code, n in added.items())

    def _take(self, unit: str) -> None:
        self.units.add(unit)
        for stratum, size in self._sizes[unit]:
            self._left[stratum] -= size
            self._held[stratum[0]] += size
