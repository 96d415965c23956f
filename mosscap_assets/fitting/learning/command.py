"""`mosscap fit -p` for a project that the probe scored."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from mosscap_assets.captioning.labels.learnt import LEARNT_FILE
from mosscap_assets.captioning.sentence_table import DIRECTIONS
from mosscap_assets.fitting.learning.learner import Learner
from mosscap_assets.fitting.learning.sample import labels_of, read_sample
from mosscap_assets.fitting.learning.training_set import ENOUGH_EXAMPLES
from mosscap_assets.fitting.learning.validation import ClassReport
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import write_text
from mosscap_resources.text.formatting import counted


def learn_labels(
    folder: Path, apply: bool, limit: int, hold_out: Sequence[str], say: Callable[[str], None]
) -> None:
    """At most `limit` labels are used, and none of a speaker or a file that `hold_out` names."""
    project = GRAPH.readable(Project.open_existing(folder))
    # Labels that were added since the last run count too.
    lineage, scanned = GRAPH.lineage(project), GRAPH.scan_inputs(project)
    given = scanned.join(lineage.recordings, ["recording_id", "source"], "semi")["recording_id", *DIRECTIONS]
    recordings = lineage.recordings.update(given, "recording_id", include_nulls=True)
    sample = read_sample(replace(lineage, recordings=recordings))
    labels = labels_of(sample, project)
    names = [(speaker, Path(source).name) for speaker, source in sample.sentences["speaker", "source"].rows()]
    for pattern in hold_out:
        if not (rows := [row for row, own in enumerate(names) if any(fnmatchcase(n, pattern) for n in own)]):
            raise MosscapError(f"--hold-out {pattern}: no speaker or file in {folder} has that name.")
        for row in rows:
            labels[row] = None
    for row in np.random.default_rng(0).permutation(np.flatnonzero(list(map(bool, labels))))[limit:]:
        labels[row] = None
    learner, labelled = Learner(sample, labels), counted(sum(map(bool, labels)), "labelled sentence")
    if not learner.training.can_be_fitted:
        raise MosscapError(
            f"{folder} has {labelled}, and no emotion or style with enough of them. Give each about "
            f"{ENOUGH_EXAMPLES}, in a manifest's emotion column or on the Label page of `mosscap review`. "
            "To fit heads to scores instead, score the project with laion or ears."
        )
    say(f"{labelled}, each validated with its {learner.validation.unit} left out:")
    for line in _table(learner.reports()):
        say(line)
    path, where = project.folder / LEARNT_FILE, f"-p {shlex.quote(str(folder))}"
    if not (learnt := learner.learnt()):
        in_use = f" {path} is still in use." * path.exists()
        say(f"No class passed validation, so nothing was changed.{in_use} More examples may help.")
    elif apply:
        write_text(path, learnt.model_dump_json() + "\n")
        say(f"Wrote {path}, which the project uses until you delete it. Next: mosscap run {where}")
    else:
        say(f"Nothing was changed. To use the classes that passed: mosscap fit {where} --apply")


def _table(reports: Sequence[ClassReport]) -> Iterator[str]:
    width = max(len(report.name) for report in reports)
    yield f"  {'Class':<{width}}  Examples  Precision  Recall"
    for report in reports:
        precision, recall = (
            "-" if share is None else f"{share:.0%}" for share in (report.precision, report.recall)
        )
        figures = f"{report.examples:>8,}  {precision:>9}  {recall:>6}"
        yield f"  {report.name:<{width}}  {figures}  {report.verdict}".rstrip()
