"""Stands in for the names of speakers and files in an export."""

import hmac
import secrets
from pathlib import Path

import polars as pl

from mosscap_resources.system.files import read_text, write_text

KEY_FILE = "pseudonyms.key"
"""Without a secret, anyone could hash a list of names and compare."""
DIGITS = 12


def pseudonym_key(project: Path) -> str:
    if not (path := project / KEY_FILE).exists():
        write_text(path, secrets.token_hex(16) + "\n")
    return read_text(path).strip()


def with_pseudonyms(clips: pl.DataFrame, key: str) -> pl.DataFrame:
    """A name has the same pseudonym in every export of the project."""

    def hidden(column: str, kind: str) -> pl.Expr:
        names = clips[column].drop_nulls().unique()
        codes = [hmac.new(key.encode(), f"{kind} {name}".encode(), "sha256").hexdigest() for name in names]
        return pl.col(column).replace(
            names, pl.Series([f"{kind}-{code[:DIGITS]}" for code in codes], dtype=pl.String)
        )

    speaker = hidden("speaker", "speaker")
    return clips.with_columns(speaker, hidden("source", "file"), hidden("voice", "voice"), name=speaker)
