import pytest

from mosscap_resources.sources.scan import scan


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


@pytest.fixture
def put(corpus):
    """Write a file of the corpus. A scan decodes nothing, so by default it holds its own name."""

    def write(name, content=None):
        path = corpus / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = ascii(name) if content is None else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def run(tmp_path):
    def scan_inputs(*inputs, language=None, exclude=(), **options):
        return scan(
            [str(given) for given in inputs],
            language=language,
            cache_dir=tmp_path / "cache",
            exclude=exclude,
            **options,
        )

    return scan_inputs
