import hashlib

import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.laion import scorer
from mosscap_resources.scorers.laion.scorer import (
    COMMIT,
    SHA256,
    LaionSettings,
    baseline_identity,
    reference_baseline,
)

CONTENT = b'{"_meta": {}}'


@pytest.fixture
def published(laion_site, monkeypatch):
    path = laion_site / COMMIT / "baseline_stats.json"
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    monkeypatch.setattr(scorer, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    return path


def test_it_is_fetched_once_and_again_only_if_damaged(published):
    cached = reference_baseline(LaionSettings())
    cached.write_bytes(b"{")
    assert reference_baseline(LaionSettings()).read_bytes() == CONTENT
    published.unlink()
    assert reference_baseline(LaionSettings()).read_bytes() == CONTENT


def test_other_bytes_are_refused_and_not_kept(published, tmp_path):
    published.write_bytes(b"<html>Sign in to this network</html>")
    with pytest.raises(MosscapError, match="did not return LAION"):
        reference_baseline(LaionSettings())
    assert not (tmp_path / "cache").exists()


def test_a_failed_fetch_names_the_address_and_the_setting(published):
    published.unlink()
    with pytest.raises(MosscapError, match=r"127\.0\.0\.1.*404.*laion\.baseline_file"):
        reference_baseline(LaionSettings())


def test_a_local_copy_needs_no_download(published, tmp_path):
    assert reference_baseline(LaionSettings(baseline_file=str(published))) == published
    with pytest.raises(MosscapError, match=r"gone\.json is not a file"):
        reference_baseline(LaionSettings(baseline_file=str(tmp_path / "gone.json")))


def test_another_baseline_in_the_model_folder_is_not_taken_for_the_published_one(published, generated):
    assert reference_baseline(LaionSettings(folder=str(published.parent))) == published
    with pytest.raises(MosscapError, match="is not LAION's published baseline"):
        reference_baseline(LaionSettings(folder=str(generated)))


def test_the_pinned_hash_is_that_of_the_published_file(shared_data):
    content = (shared_data / "scores" / "published_baseline.json").read_bytes()
    assert hashlib.sha256(content).hexdigest() == SHA256


def test_the_key_is_the_files_hash_whether_it_is_pinned_or_named(shared_data):
    named = LaionSettings(baseline_file=str(shared_data / "scores" / "published_baseline.json"))
    assert baseline_identity(LaionSettings()) == baseline_identity(named)
