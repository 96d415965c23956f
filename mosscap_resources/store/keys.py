"""Keys for whole tables at once. Polars' own hashes change between versions, so they are not used."""

import hashlib
from collections.abc import Sequence

import polars as pl

from mosscap_resources.system.hashing import KEY_LENGTH, digest


def with_keys(rows: pl.DataFrame, columns: Sequence[str], *shared: object) -> pl.DataFrame:
    """Set each row's `key` from its `columns` and from what all the rows share."""
    salt = digest(*shared)
    keys = [
        hashlib.sha256(f"{salt}{row!a}".encode()).hexdigest()[:KEY_LENGTH]
        for row in rows.select(columns).iter_rows()
    ]
    return rows.with_columns(key=pl.Series(keys, dtype=pl.String))


def digest_rows(rows: pl.DataFrame) -> str:
    """One key for all the rows, whatever their order."""
    return digest(rows.sort(rows.columns).rows())
