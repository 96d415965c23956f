"""What the terminal, the review page and Dagster show of evaluations."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from mosscap_assets.evaluation.judging import Outcome
from mosscap_assets.evaluation.obedience import NOT_JUDGED
from mosscap_assets.stages.evaluations import OBEDIENCE, TAKES
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import Store
from mosscap_resources.store.tables import StoreTable
from mosscap_resources.text.formatting import counted

ASSET = "evaluations"


def stored(store: Store, table: StoreTable, names: Sequence[str] = ()) -> pl.DataFrame:
    """The rows of these evaluations in that order, or of all."""
    known = store.partitions(OBEDIENCE.name)
    if unknown := [name for name in names if name not in known]:
        raise MosscapError(
            f"There is no evaluation {unknown[0]}. The project has: {', '.join(known) or 'none'}"
        )
    tables = (store.published(table.name, name) for name in names or known)
    return pl.concat([table.columns.to_frame(), *(each for each in tables if each is not None)])


def take_lines(takes: pl.DataFrame) -> Iterator[str]:
    """About one evaluation's takes."""
    counts = takes["outcome"].value_counts().sort("count", "outcome", descending=[True, False]).rows()
    outcomes = ", ".join(f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in counts)
    yield f"{counted(takes.height, 'take')}: {outcomes}."
    if refusals := takes.filter(outcome=Outcome.REFUSED)["detail"].to_list():
        yield f"The first refusal: {refusals[0]}"
    heard = takes.drop_nulls("words").filter(~pl.col("outcome").is_in([Outcome.RUNAWAY, Outcome.SILENT]))
    rates = [
        f"{sum(own['word_errors']) / sum(own['words']):.1%} {label} markup"
        for has_markup, label in ((False, "without"), (True, "with"))
        if (own := heard.filter(has_markup=has_markup)).height
    ]
    if rates:
        yield f"Word error rate: {', '.join(rates)}."
    if marked := heard["read_aloud"].count():
        yield f"Markup was read aloud in {heard['read_aloud'].sum():,} of {counted(marked, 'take')} with any."


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def cells(row: dict[str, Any]) -> dict[str, str]:
    """A row of `obedience`, as text."""
    obeyed, effect = percent(row["obeyed"]), ""
    if obeyed:
        obeyed += f" ({100 * row['obeyed_low']:.0f}-{100 * row['obeyed_high']:.0f})"
    if row["effect"] is not None:
        margin = "" if row["effect_high"] is None else f" ±{row['effect_high'] - row['effect']:.1f}"
        effect = f"{row['effect']:+.1f}{margin} {row['unit']}"
    notes = {
        "the strong wording does more than the mild one in": percent(row["very_over_slightly"]),
        "obeyed among other sentences in": percent(row["among_others"]),
        "leaks in": percent(row["leaked"]),
        "off by": "" if row["error_s"] is None else f"{row['error_s']:.2f} s",
    }
    return {
        "concept": row["concept"],
        "evaluation": row["evaluation"],
        "verdict": row["verdict"],
        "obeyed": obeyed,
        "chance": percent(row["chance"]),
        "effect": effect,
        "judge": "" if row["judge"] == NOT_JUDGED else row["judge"],
        "notes": "; ".join(f"{label} {value}" for label, value in notes.items() if value),
    }


def side_by_side(obedience: pl.DataFrame) -> list[dict[str, Any]]:
    """Measured concepts first, each with its rows of all the evaluations together."""
    numbered = obedience.with_row_index("place")
    return numbered.sort(pl.col("judge") != "measured", pl.min("place").over("concept"), "place").to_dicts()


def report_lines(store: Store, names: Sequence[str]) -> Iterator[str]:
    rows = side_by_side(stored(store, OBEDIENCE, names))
    if table := [cells(row) for row in rows]:
        columns = [name for name in table[0] if name != "evaluation" or len(names) > 1]
        widths = {name: max(len(name), *(len(row[name]) for row in table)) for name in columns}
        for line in ({name: name for name in columns}, *table):
            yield "  ".join(line[name].ljust(widths[name]) for name in columns).rstrip()
        yield "\nobeyed: the share of pairs that changed noticeably as asked, with its 95% interval."
        yield "chance: the same for two takes of one prompt. effect: the mean change, positive if as asked."
        yield "An estimated result is only as good as the scorer."
    for name in names:
        yield f"\n{name}: " + "\n  ".join(take_lines(stored(store, TAKES, [name])))
    advised: dict[str, list[str]] = {}
    for row in rows:
        if row["advice"] and row["evaluation"] == names[-1]:
            advised.setdefault(row["advice"], []).append(
                f"{row['concept']} ({counted(row['training_rows'], 'row')})"
            )
    if advised:
        yield "\nNot obeyed, with the training rows that taught it:"
    for advice, concepts in advised.items():
        yield f"  {', '.join(concepts)}\n    {advice}"


def dagster_summary(store: Store) -> dict[str, Any]:
    rows = [cells(row) for row in side_by_side(stored(store, OBEDIENCE))]
    names = store.partitions(OBEDIENCE.name)
    takes = {name: " ".join(take_lines(stored(store, TAKES, [name]))) for name in names}
    return {"evaluations": len(names), **{f"takes of {name}": text for name, text in takes.items()}} | (
        {"obedience": rows} if rows else {}
    )
