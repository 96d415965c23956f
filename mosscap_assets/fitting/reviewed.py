"""The emotions that a project's user accepted and corrected in review, as examples."""

from collections.abc import Callable, Collection
from dataclasses import replace

from mosscap_assets.captioning.lexicon import load_lexicon
from mosscap_assets.corrections.review_log import read_review_log
from mosscap_assets.corrections.sentences import resolve
from mosscap_assets.fitting.dataset.examples import SENTENCE_COLUMNS, Example, sentence_example
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.scorers.catalog import EMOTIONS

PLAIN = "neutral"
_HEARD = """
SELECT recording_id, sentence_id, heard AS text, start_s, end_s FROM sentences
WHERE recording_id IN (SELECT unnest(?::VARCHAR[]))
"""
_LABELLED = f"""
SELECT a.sentence_id, a.sentence_id IN (SELECT sentence_id FROM gated_emotions), {SENTENCE_COLUMNS}
FROM sentences a JOIN raw_audio r USING (recording_id)
WHERE a.sentence_id IN (SELECT unnest(?::VARCHAR[])) AND a.end_s > a.start_s ORDER BY md5(a.sentence_id)
"""


def reviewed_examples(
    project: Project, emotions: Collection[str], limit: int, say: Callable[[str], None]
) -> list[Example]:
    """Each has one of the `emotions`, or is plain. A correction outranks an earlier acceptance."""
    said = {name: h.accepted for name, h in read_review_log(project.folder).items() if h.accepted is not None}
    corrections, concepts = project.corrections.sentences, load_lexicon().phrases | project.lexicon.phrases
    with GRAPH.connect(project.folder) as connection:
        heard = connection.sql(_HEARD, params=[[c.recording_id for c in corrections]]).pl()
        outcomes = resolve(heard, corrections).outcomes
        corrected = {
            each.sentence_id: [concepts.get(phrase, "") for phrase in each.caption]
            for each in outcomes
            if each.caption is not None
        }
        said |= corrected
        rows = connection.execute(
            _LABELLED, [list(said.keys() - {o.sentence_id for o in outcomes if o.drop})]
        ).fetchall()
    examples = []
    for sentence_id, was_salient, *columns in rows:
        named = [concept for concept in said[sentence_id] if concept in EMOTIONS]
        # The user never saw an emotion that the gate held back, and a phrase of their own may be any.
        unclear = "" in said[sentence_id] or (was_salient and sentence_id not in corrected)
        label = named[0] if len(set(named)) == 1 else None if named or unclear else PLAIN
        if label in (PLAIN, *emotions):
            examples.append(replace(sentence_example(*columns), emotion=label, collection="review"))
    say(f"{project.folder}: {len(rows):,} captions accepted or corrected")
    if left_out := len(rows) - len(examples):
        say(f"Left out {left_out:,} that name two emotions or one that the heads lack, or leave it in doubt")
    return examples[:limit]
