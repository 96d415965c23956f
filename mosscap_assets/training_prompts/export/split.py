"""Chooses the validation clips of each language."""

from collections import Counter, defaultdict
from collections.abc import Container
from itertools import islice

import polars as pl

from mosscap_assets.training_prompts.export.origins import connected_groups
from mosscap_assets.training_prompts.export.settings import Splitting
from mosscap_assets.training_prompts.render import ROUNDING
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.hashing import digest

OVERSHOOT = 1.5
"""How far past the wanted size a last unit may take the split."""

CANDIDATES = 200
"""How many of the units with an emotion are compared."""

Stratum = tuple[str, str]
"""A language, and a speaker in it or "". Each keeps some clips for training."""
Group = tuple[str, str]
"""A language, and a gender or an emotion in it. Each keeps half its clips for training."""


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
    """The validation clips' `clip_id` and `held_as`.

    Each language gives up the largest units that it can, unless smaller ones hold more of its emotions.
    """
    parts = []
    for place, in_units in enumerate(_WAYS[how], 1):
        chosen = _choose(in_units(clips), share)
        if (missed := _missed_emotions(clips, chosen, share)) and (later := _WAYS[how][place:]):
            others = [_missed_emotions(clips, _choose(each(clips), share), share) for each in later]
            waiting = {code for code in missed if any(each[code] < missed[code] for each in others)}
            chosen = _choose(in_units(clips), share, waiting) if waiting else chosen
        parts.append(chosen["clip_id", "held_as"])
        covered = pl.col("language_code").is_in(chosen["language_code"].unique().implode())
        clips = clips.filter(~covered.any().over("take"))
    if (held := pl.concat(parts)).height:
        return held
    why = "no speaker has two clips, other than copies of one take"
    if how == "by_speaker":
        why = "every speaker shares a recording with the others, or is the only voice of their gender"
    advice = "Add recordings, or set it to 0" if how == "auto" else 'Try export.split = "auto"'
    raise MosscapError(f"export.validation_share: {why}, so none can be held out. {advice}.")


def _missed_emotions(clips: pl.DataFrame, chosen: pl.DataFrame, share: float) -> Counter[str]:
    """How many of each language's emotions `chosen` lacks, of those whose share comes to a clip or so."""
    group = ["language_code", "emotions"]
    counts = clips.select(group).explode("emotions").drop_nulls().group_by(group).len()
    common = counts.filter((pl.col("len") * share).round(6) >= 0.5, pl.col("len") > 1)
    return Counter(common.join(chosen.select(group).explode("emotions"), group, "anti")["language_code"])


def _choose(clips: pl.DataFrame, share: float, skipped: Container[str] = ()) -> pl.DataFrame:
    hold_out = _HoldOut(clips)
    # A unit can span languages, so those with the least to choose from go first.
    for language in sorted(hold_out.totals, key=lambda code: (hold_out.totals[code], code)):
        if language not in skipped:
            hold_out.fill(language, share)
    return clips.filter(pl.col("unit").is_in(hold_out.units))


class _Quota:
    """Counts the held-out clips of each Group."""

    def __init__(self, clips: pl.DataFrame, column: str) -> None:
        self.totals, self.held = Counter[Group](), Counter[Group]()
        self.units: dict[Group, list[str]] = defaultdict(list)
        self._sizes: dict[str, dict[Group, int]] = defaultdict(dict)
        for unit, language, name, size in (
            clips.group_by("unit", "language_code", column).len().sort("unit").iter_rows()
        ):
            self._sizes[unit][language, name] = size
            self.units[language, name].append(unit)
            self.totals[language, name] += size

    def allows(self, unit: str) -> bool:
        return all(2 * (self.held[group] + n) <= self.totals[group] for group, n in self._sizes[unit].items())

    def missing_in(self, unit: str) -> int:
        return sum(not self.held[group] for group in self._sizes[unit])

    def take(self, unit: str) -> None:
        self.held.update(self._sizes[unit])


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
        self._genders = _Quota(clips.filter(pl.col("gender").is_in(["female", "male"])), "gender")
        self._emotions = _Quota(clips.explode("emotions").drop_nulls("emotions"), "emotions")

    def fill(self, language: str, share: float) -> None:
        """In the order of hashes, which does not depend on file order and changes little as files arrive."""
        offered, wanted = self._offered[language], {code: share * n for code, n in self.totals.items()}
        self._take_each_emotion(language, wanted)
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

    def _take_each_emotion(self, language: str, wanted: dict[str, float]) -> None:
        """The rarest first, each from the unit that brings most of those that are still missing."""
        emotions = self._emotions
        for group in sorted(emotions.totals, key=lambda group: (emotions.totals[group], group)):
            if group[0] == language and not emotions.held[group]:
                free = (u for u in emotions.units[group] if self._can_hold_out(u) and self._fits(u, wanted))
                if unit := max(islice(free, CANDIDATES), key=emotions.missing_in, default=None):
                    self._take(unit)

    def _can_hold_out(self, unit: str) -> bool:
        leaves_some = all(n < self._left[stratum] for stratum, n in self._sizes[unit])
        return unit not in self.units and leaves_some and self._genders.allows(unit)

    def _fits(self, unit: str, wanted: dict[str, float]) -> bool:
        added = Counter[str]()
        for (language, _), size in self._sizes[unit]:
            added[language] += size
        return self._emotions.allows(unit) and all(
            self._held[code] + n <= wanted[code] * OVERSHOOT + ROUNDING for code, n in added.items()
        )

    def _take(self, unit: str) -> None:
        self.units.add(unit)
        self._genders.take(unit)
        self._emotions.take(unit)
        for stratum, size in self._sizes[unit]:
            self._left[stratum] -= size
            self._held[stratum[0]] += size
