from mosscap_assets.engine.causes import Cause, CauseKind
from mosscap_assets.engine.plan import Step
from mosscap_assets.review.state import Pending


def test_a_page_lists_each_root_cause_once_whatever_its_words():
    scene = Cause(CauseKind.SETTING_CHANGED, "captions.scene", "", "Night; follows a storm")
    follows = Cause(CauseKind.UPSTREAM_STALE, "captions")
    steps = [
        Step("captions", "de", 1, [scene]),
        Step("captions", "en", 2, [scene]),
        Step("rows", "en", 2, [follows]),
    ]
    assert list(map(str, Pending(None, steps).causes)) == [
        "captions.scene changed from '' to 'Night; follows a storm'"
    ]
