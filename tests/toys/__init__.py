"""A tiny ASR and scorer, so that tests of lineage, storage and commands need no model."""

from mosscap_resources.asr.registry import BACKENDS
from mosscap_resources.scorers.registry import SCORERS
from tests.toys import asr, scorer

REGISTRIES = ((BACKENDS, asr), (SCORERS, scorer))
SETTINGS = {
    # Tests make further recordings of the sample by changing its gain.
    "inputs": {"copies": "ignore"},
    "alignment": {"check_language": False},
    "asr": {"backend": "toy"},
    "speakers": {"detect": False},
    "scoring": {"scorer": "toy"},
}
