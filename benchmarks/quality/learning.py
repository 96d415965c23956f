"""How well a few of a corpus's own labels teach the rest of it, with ordinary speech in the same project.

    python -m benchmarks.quality DATA learning --keep FOLDER

BanglaSER and EmoDB are scored with heads that were fitted without them, and transcribing BanglaSER
takes half an hour on two cores. --keep saves that for the next time.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.figures import Figures
from benchmarks.running import mosscap, query, write_manifest
from mosscap_assets.captioning.labels.learnt import with_learnt_labels
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.fitting.fit import run_fit
from mosscap_assets.fitting.learning.learner import Learner
from mosscap_assets.fitting.learning.sample import Sample, read_sample
from mosscap_assets.fitting.learning.selection import next_to_label
from mosscap_assets.fitting.shipped.corpus import Take, read_manifest
from mosscap_assets.fitting.shipped.heads import shipped_request
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.catalog import EMOTIONS

TUNED_ON = ("banglaser", "emodb")
LENIENT = (
    *("quality.min_confidence=0", "quality.max_recheck_wer=99"),
    *("quality.min_syllables_per_s=0", "quality.max_syllables_per_s=99"),
)
"""The default Whisper writes Bengali so badly that most takes would be rejected for their words."""
COUNTS = (2, 5, 10, 20)
DRAWS = 10
WRITTEN = f"SELECT sentence_id, list_intersect(concepts, {list(EMOTIONS)})[1] AS heard FROM sentences"


class Corpus(NamedTuple):
    """Arrays have a row for each kept sentence."""

    name: str
    project: Project
    sample: Sample
    truth: np.ndarray
    """A slot, NEUTRAL, or None for ordinary speech."""
    heard: np.ndarray
    """The emotion that the scorer wrote, or NEUTRAL."""

    def judged(self, shown: np.ndarray, tested: np.ndarray, labels: np.ndarray | None = None) -> list[float]:
        """The share of `tested` that is right, of its words that are, and of ordinary speech with a word."""
        given = np.full(len(self.truth), None, object)
        given[shown] = self.truth[shown] if labels is None else labels
        said = self.heard
        if learnt := Learner(self.sample, list(given)).learnt():
            found = with_learnt_labels(self.sample.sentences, learnt, self.project.lexicon)[
                "labels"
            ].to_list()
            said = np.array(
                [old if new is None else name_of(*new) for old, new in zip(said, found, strict=True)]
            )
        right, named = said[tested] == [*map(name_of, self.truth[tested])], said[tested] != NEUTRAL
        return [right.mean(), right[named].mean(), (said[~self.is_acted] != NEUTRAL).mean(), bool(learnt)]

    @property
    def is_acted(self) -> np.ndarray:
        return self.truth.astype(bool)

    def drawn(self, count: int, seed: int, new_speakers: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """`count` labels a class, and the other takes: all, or those of the other half of the cast."""
        rng, people = np.random.default_rng(seed), self.sample.sentences["person"].to_numpy()
        cast = rng.permutation(np.unique(people[self.is_acted]))
        offered = self.is_acted & np.isin(people, cast[: (len(cast) + 1) // 2] if new_speakers else cast)
        classes = (
            np.flatnonzero(offered & (self.truth == slot)) for slot in sorted(set(self.truth[offered]))
        )
        shown = np.concatenate([rng.permutation(rows)[:count] for rows in classes])
        return shown, np.setdiff1d(np.flatnonzero(self.is_acted & ~(offered & new_speakers)), shown)

    def chosen(self, count: int, seed: int, by_model: bool) -> tuple[np.ndarray, np.ndarray]:
        """As on the Label page: `count` sentences in all, whatever classes they turn out to have."""
        rng, acted = np.random.default_rng(seed), np.flatnonzero(self.is_acted)
        sample, truth = self.sample.take(acted), self.truth[acted]
        labels: list[str | None] = [None] * len(acted)
        for row in rng.permutation(len(acted))[: 1 if by_model else count]:
            labels[row] = truth[row]
        while np.count_nonzero(labels) < count:
            row = next_to_label(Learner(sample, labels), sorted(set(truth)), ())
            labels[row] = truth[row]
        return acted[np.flatnonzero(labels)], np.delete(acted, np.flatnonzero(labels))


def name_of(slot: str = NEUTRAL) -> str:
    return concept_of(slot) or NEUTRAL


def corpora(data: Path, scratch: Path) -> Iterator[Corpus]:
    unseen = [path.parent for path in sorted(data.glob("unseen/*/manifest.jsonl"))]
    rows = [row for folder in (data / "acted", *unseen) for row in read_manifest(folder) if "emotion" in row]
    for name in dict.fromkeys(row["set"] for row in rows):
        own, folder = [row for row in rows if row["set"] == name], scratch / name
        folder.mkdir(exist_ok=True)
        heads = _heads_without(name, data, scratch) if name in TUNED_ON else ""
        takes = (
            Take(Path(row["audio"]).resolve(), row["language"], speaker=row.get("speaker"))
            for row in own + _ordinary(data)
        )
        manifest = write_manifest(takes, folder / "manifest.jsonl", ("language", "speaker"))
        mosscap(
            "run", manifest, "-p", folder, *(f"--set={each}" for each in (f"probe.heads={heads}", *LENIENT))
        )
        sample = read_sample(GRAPH.lineage(project := Project.open(folder)))
        written = pl.DataFrame(query(folder, WRITTEN + " WHERE clip_id NOTNULL"), infer_schema_length=None)
        kept = sample.sentences.with_row_index().join(written, "sentence_id", maintain_order="left")
        slots = {str(Path(row["audio"]).resolve()): project.label_reader.slots(row["emotion"]) for row in own}
        truth = [[*slots[source], NEUTRAL][0] if source in slots else None for source in kept["source"]]
        heard = kept["heard"].fill_null(NEUTRAL).to_numpy()
        yield Corpus(name, project, sample.take(kept["index"].to_numpy()), np.array(truth, object), heard)


def _ordinary(data: Path) -> list[dict]:
    """Speakers that neither the heads nor the embedding were fitted on."""
    voices = [
        row for row in read_manifest(data / "voices") if row.get("language") == "en" and row.get("speaker")
    ]
    held_out = (
        row
        for row in voices
        if row["speaker"].startswith(("cv_0", "cv_1"))
        or (row["set"] in ("speechocean", "librispeech") and row["speaker"][-1] in "05")
    )
    return [*held_out, *(row for row in read_manifest(data / "speech") if row["set"] == "librivox")]


def _heads_without(name: str, data: Path, scratch: Path) -> Path:
    if not (heads := scratch / f"without-{name}.safetensors").exists():
        request = shipped_request(data, heads, scratch / "fit-cache")
        run_fit(replace(request, hold_out=(*request.hold_out, name)), ComputeSettings(), lambda _: None)
    return heads


def curves(data: Path, scratch: Path) -> Figures:
    for corpus in corpora(data, scratch):
        name = f"{corpus.name}, {len(set(corpus.truth[corpus.is_acted]))} classes"
        yield f"{name}: right; words right; ordinary given one; draws learnt", "", ""
        yield "  No labels", _mean([corpus.judged(*corpus.drawn(0, 0))]), ""
        for count, new in ((count, new) for new in (False, True) for count in COUNTS):
            figures = _mean([corpus.judged(*corpus.drawn(count, seed, new)) for seed in range(DRAWS)])
            bar = ">= 70%; ; <= 3%" if count == 5 and not new else ""
            yield f"  {count} a class, {'new' if new else 'known'} speakers", figures, bar
        draws = [corpus.drawn(5, seed) for seed in range(DRAWS * 2)]
        rng = np.random.default_rng(0)
        shuffled = [corpus.judged(*each, rng.permutation(corpus.truth[each[0]])) for each in draws]
        yield "  5 a class, shuffled", _mean(shuffled), "none learnt"
        for count, by_model in ((count, by_model) for count in (25, 50) for by_model in (False, True)):
            figures = _mean(
                [corpus.judged(*corpus.chosen(count, seed, by_model)) for seed in range(DRAWS // 2)]
            )
            yield f"  {count} in all, {'chosen by the Label page' if by_model else 'at random'}", figures, ""


def _mean(results: list[list[float]]) -> str:
    right, words, ordinary, learnt = np.mean(results, axis=0)
    return f"{right:.0%}; {words:.0%}; {ordinary:.1%}; {learnt:.0%}"


SECTIONS = (curves,)
