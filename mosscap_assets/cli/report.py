"""What `mosscap run` prints when it ends."""

import duckdb

from mosscap_assets.project import Project
from mosscap_assets.review.totals import counted, hours, resolved, totals
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.database import named_queries

PROMPTS_SHOWN = 3
NAMES_SHOWN = 20
# The most annotated rows say most about what was done.
PROMPTS = f"""
SELECT instruction, text FROM training_prompts
ORDER BY contains(text, '(')::INT + contains(text, '[pause')::INT DESC, id LIMIT {PROMPTS_SHOWN}
"""
NOTED = """
SELECT source, reason || coalesce(': ' || detail, '') FROM rejections WHERE sentence_id IS NULL
UNION ALL SELECT source, 'truncated: kept up to the break' FROM raw_audio WHERE truncated
UNION ALL SELECT source, 'no sentence kept: ' || string_agg(DISTINCT rejected, ', ' ORDER BY rejected)
    FROM sentences GROUP BY source HAVING count(rejected) = count(*)
ORDER BY ALL
"""


def print_report(project: Project, worked: bool) -> None:
    """Raises MosscapError when nothing could be exported."""
    with GRAPH.connect(project.folder) as connection:
        total = totals(connection)
        if not worked:
            print("Nothing to do: everything is up to date.")
        for instruction, text in connection.sql(PROMPTS).fetchall() if worked else []:
            print(f"\ninstruction: {instruction or '(none)'}\ntext:        {text}")
        print(f"\nIn:       {hours(total.seconds_in)} in {counted(total.inputs, 'input')}")
        print(
            f"Kept:     {hours(total.seconds_kept)} in {counted(total.clips, 'clip')}, "
            f"{counted(total.sentences_kept, 'sentence')}"
        )
        _print_rejections(connection)
        for correction in resolved(connection, project.corrections).lost:
            print(f"Correction not applied, no longer matching: {correction.sentence_id} {correction.was!r}")
    if not total.rows:
        raise MosscapError("nothing could be exported. The rejections above say why.")
    print(f"Export:   {project.export_folder / 'train.jsonl'} ({counted(total.rows, 'row')} in all)")


def _print_rejections(connection: duckdb.DuckDBPyConnection) -> None:
    reasons = connection.sql(named_queries()["rejected"]).fetchall()
    print("Rejected:" + ("" if reasons else " nothing"))
    for _, reason, inputs, sentences, _ in reasons:
        counts = [
            counted(count, noun) for count, noun in ((inputs, "input"), (sentences, "sentence")) if count
        ]
        print(f"  {reason}: {' and '.join(counts)}")
    noted = connection.sql(NOTED).limit(NAMES_SHOWN + 1).fetchall()
    if noted:
        print("Inputs set aside or cut short:")
    for source, note in noted[:NAMES_SHOWN]:
        print(f"  {source} ({note})")
    if len(noted) > NAMES_SHOWN:
        print("  ...and more. The view `rejections` has them all.")
