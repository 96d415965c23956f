"""A page saves, and takes back, only what it showed."""

import random
import re
import threading

import pytest

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import Correction
from mosscap_assets.corrections.review_log import read_review_log
from mosscap_assets.engine.last_run import record_run_state
from mosscap_assets.project import Project
from mosscap_assets.review import state
from mosscap_assets.review.pages import browse
from tests.pipeline.review.conftest import catch_up
from tests.pipeline.review.test_in_a_browser import exported, form_of, id_of, save, saved
from tests.pipeline.workbench import write_speech

pytestmark = pytest.mark.browser


def at(page, bench, words):
    """Opens the keyboard pass on a sentence."""
    page.goto(f"/sentences#{id_of(bench, words)}")
    return page


def press(page, key, expect, marks):
    page.keyboard.press(key)
    expect(page.locator(".corrected")).to_have_count(marks)


def entries(bench):
    return [
        c.model_dump(exclude_defaults=True, exclude={"sentence_id", "was"}) for c in saved(bench).sentences
    ]


def by_hand(bench, **fields):
    [entry] = saved(bench).sentences
    save_entry(bench.project / "corrections.toml", entry.model_copy(update=fields))


def test_a_removed_phrase_returns_nowhere(bench, page):
    bench.edit("mosscap.toml", "min_z = 1.0", "min_z = 0.2")
    catch_up(bench)
    form = form_of(page, bench, "ferry")
    for number, phrase in enumerate(["calm", "", "", "", ""], 1):
        form.get_by_label(f"Caption phrase {number}").fill(phrase)
    save(form)
    assert "(calm) The ferry" in exported(bench)
    [clip] = bench.column("SELECT clip FROM stored_captions WHERE contains(clip, 'ferry')")
    assert not re.search('"(mood|manner|feeling|drift|pace)":', clip)


def test_undo_and_remove_leave_what_was_added_elsewhere(bench, page, expect):
    press(at(page, bench, "ferry"), "n", expect, 1)
    listing = page.context.new_page()
    listing.goto("/corrections")
    by_hand(bench, text="The fairy left.")
    page.keyboard.press("u")
    expect(page.locator("tr.chosen")).to_contain_text("The fairy left.")
    assert entries(bench) == [{"text": "The fairy left."}]

    by_hand(bench, caption=[], drop=True)
    with listing.expect_navigation():
        listing.click("text=Remove")
    assert entries(bench) == [{"text": "The fairy left.", "drop": True}]


def test_undo_goes_back_over_a_pages_end(bench, page, expect, monkeypatch):
    monkeypatch.setattr("mosscap_assets.review.search.PAGE_SIZE", 1)
    page.goto("/sentences")
    for key, address in (("n", "page=2"), ("u", "sentences\\?#")):
        with page.expect_navigation(url=re.compile(address)):
            page.keyboard.press(key)
        page.wait_for_selector("tr.chosen")
        assert entries(bench) == [{"caption": []}] * (key == "n")


def test_a_caption_typed_after_no_caption_is_saved_and_empty_fields_mean_none(bench, page, expect):
    press(at(page, bench, "ferry"), "n", expect, 1)
    at(page, bench, "ferry").reload()
    page.keyboard.press("c")
    page.get_by_label("Caption phrase 1").fill("hushed")
    page.keyboard.press("Enter")
    expect(page.locator("tr", has_text="ferry")).to_contain_text("(hushed)")
    assert entries(bench) == [{"caption": ["hushed"]}]

    form = form_of(page, bench, "ferry")
    form.get_by_label("Caption phrase 1").fill("")
    save(form)
    assert entries(bench) == [{"caption": []}]
    form = form_of(page, bench, "ferry")
    form.get_by_label("Use mosscap's caption again").check()
    save(form)
    assert entries(bench) == []


def test_letters_typed_while_the_editor_opens_are_kept(bench, page, expect, monkeypatch):
    typed, render = threading.Event(), browse.render_template
    monkeypatch.setattr(
        browse,
        "render_template",
        lambda name, **more: (name != "form.html" or typed.wait(20)) and render(name, **more),
    )
    at(page, bench, "ferry").keyboard.type("tThe dry fairy!")
    for key in ("Backspace", ".", "Enter"):
        page.keyboard.press(key)
    typed.set()
    expect(page.locator(".corrected")).to_have_count(1)
    assert entries(bench) == [{"text": "The dry fairy."}]


def test_a_correction_that_was_run_and_removed_can_be_typed_again(bench, page):
    for _ in range(2):
        form = form_of(page, bench, "ferry")
        for number, phrase in enumerate(["hushed", "", "", "", ""], 1):
            form.get_by_label(f"Caption phrase {number}").fill(phrase)
        save(form)
        assert entries(bench) == [{"caption": ["hushed"]}]
        catch_up(bench)
        by_hand(bench, caption=None)


def test_saving_one_sentence_keeps_what_was_typed_for_another(bench, page, expect):
    form = form_of(page, bench, "ferry")
    other = page.locator("article:not(.chosen)").first
    other.locator("summary:text('Correct')").click()
    other.get_by_label("Transcript").fill("Other words.")
    other.get_by_label("No caption").check()
    form.get_by_label("Transcript").fill("The fairy left.")
    save(form)
    expect(other.get_by_label("Transcript")).to_have_value("Other words.")
    save(other)
    assert entries(bench) == [{"text": "The fairy left."}, {"text": "Other words.", "caption": []}]


def describe(page, bench, words, **fields):
    page.goto(f"/sentences/{id_of(bench, words)}?speaker")
    form = page.locator("#speaker form")
    for name, value in fields.items():
        field = form.get_by_label(name.title())
        field.select_option(value) if name == "gender" else field.fill(value)
    return form


def people(bench):
    catch_up(bench)
    return dict(
        bench.sql("SELECT DISTINCT speaker, regexp_extract(instruction, '^(.+?)( with |[,.])', 1) FROM clips")
    )


@pytest.mark.parametrize("through", ["ferry", "glue"])
def test_renaming_merged_voices_renames_them_all(bench, page, through):
    for words, name in (("ferry", "Sam"), ("glue", "Sam"), (through, "Samira")):
        save(describe(page, bench, words, name=name))
    assert people(bench).keys() == {"Samira"}


def test_a_speaker_who_was_merged_by_mistake_gets_their_own_description_back(bench, page, expect):
    save(describe(page, bench, "ferry", name="Anna", gender="female", age="25"))
    save(describe(page, bench, "glue", name="Ben", gender="male", age="62"))
    form = describe(page, bench, "ferry", name="Ben")
    expect(page.locator("#merging")).to_be_visible()
    save(form)
    expect(page.locator("#merged")).to_contain_text("name it Anna again")
    assert people(bench) == {"Ben": "A 62-year-old man"}
    save(describe(page, bench, "ferry", name="Anna"))
    assert people(bench) == {"Anna": "A 25-year-old woman", "Ben": "A 62-year-old man"}


def test_an_age_must_be_one(bench, page, expect):
    describe(page, bench, "ferry", age="banana").get_by_text("Save", exact=True).click()
    expect(page.locator("#problem")).to_contain_text("'banana' is not an age")
    assert not saved(bench).speakers


def test_speakers_are_listed_and_found_by_part_of_their_name(bench, page, expect):
    save(describe(page, bench, "ferry", name="Anna Müller"))
    catch_up(bench)
    page.goto("/speakers")
    row = page.locator("tbody tr", has_text="Anna Müller")
    expect(row).to_contain_text("synthetic_lighthouse.ogg")
    row.locator(".play").click()
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    [own] = bench.column("SELECT count(*) FROM sentences WHERE speaker LIKE 'Anna%'")
    page.goto("/sentences?speaker=mull")
    expect(page.locator("#total")).to_have_text(f"{own} sentences")
    page.click("text=Clear the filters")
    expect(page.locator("#total")).to_have_text(f"{len(bench.sql('FROM sentences'))} sentences")


def test_what_was_heard_through_play_all_is_not_blind(bench, page):
    page.goto(f"/sentences/{id_of(bench, 'ferry')}")
    ids = {each.get_attribute("id") for each in page.locator("article").all()}
    with page.expect_response(lambda response: response.url.endswith(f"{max(ids)}/heard")):
        page.click("#play-clip")
    assert len(ids) > 1 and read_review_log(bench.project).keys() == ids


def test_a_setting_that_would_stop_the_run_is_not_saved(bench, page, expect):
    before = (bench.project / "mosscap.toml").read_text()
    page.goto("/try")
    page.get_by_label("baseline.source").select_option("language")
    page.click("text=Save to mosscap.toml")
    expect(page.locator("#message")).to_contain_text("min_group_size")
    assert (bench.project / "mosscap.toml").read_text() == before


def test_a_notice_goes_with_its_cause(bench, page, expect):
    with record_run_state(Project.open(bench.project).store):
        page.goto("/sentences")
        expect(page.locator("#standing")).to_contain_text("is going")
    expect(page.locator("#standing")).to_have_text("")
    bench.edit("mosscap.toml", "top_k = 3", "top_k = 1")
    page.reload()
    expect(page.locator("#standing")).to_contain_text("out of date")
    bench.edit("mosscap.toml", "top_k = 1", "top_k = 3")
    expect(page.locator("#standing")).to_have_text("")


def test_run_says_what_changed(bench, page, expect):
    form = form_of(page, bench, "ferry")
    form.get_by_label("Transcript").fill("The fairy left.")
    save(form)
    page.goto("/run")
    page.click("text=Run now")
    expect(page.locator("#changes summary")).to_contain_text(["1 sentence with other words"], timeout=90_000)


def test_no_page_scrolls_sideways_on_a_phone(bench, page):
    save_entry(
        bench.project / "corrections.toml",
        Correction(sentence_id=id_of(bench, "Nobody"), was="Nobody came.", drop=True),
    )
    page.set_viewport_size({"width": 360, "height": 740})
    pages = ["", "sentences", "speakers", "label", "audit", "try?captions.top_k=1", "corrections", "run"]
    for address in (*pages, f"sentences/{id_of(bench, 'ferry')}"):
        page.goto(f"/{address}")
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_a_large_corpus_is_read_in_the_background_and_corrected_meanwhile(bench, page, expect, monkeypatch):
    monkeypatch.setattr(state, "LARGE_SENTENCES", 0)
    at(page, bench, "ferry")
    total = page.inner_text("#total")
    write_speech(bench.audio / "en" / "more.wav", gain=0.5, seconds=6)
    bench.run("inputs.copies=keep")
    read, open_snapshot = threading.Event(), state.open_snapshot
    monkeypatch.setattr(state, "open_snapshot", lambda *given: read.wait(60) and open_snapshot(*given))
    page.reload()
    expect(page.locator("#standing")).to_contain_text("There are newer results")
    press(page, "n", expect, 1)
    assert page.inner_text("#total") == total
    read.set()
    while page.inner_text("#total") == total:
        page.reload()
    expect(page.locator("#standing")).to_contain_text("the corrections")
    assert entries(bench) == [{"caption": []}]


@pytest.mark.parametrize("seed", range(2))
def test_two_tabs_and_an_editor_lose_no_saved_change(bench, page, expect, seed):
    """Each tab's form stays open and goes stale. A save either holds, or is refused and changes nothing."""
    rng, expected = random.Random(seed), {}
    forms = [form_of(page.context.new_page(), bench, "ferry") for _ in range(2)]
    shown, blank = (
        [{}, {}],
        Correction(sentence_id=id_of(bench, "ferry"), was=forms[0].get_by_label("Transcript").input_value()),
    )
    for step in range(10):
        name, tab = rng.choice(["text", "drop", "caption"]), rng.randrange(3)
        value = {"text": f"Words {step}.", "drop": True, "caption": []}[name]
        if tab == 2:
            expected = {
                key: each
                for key, each in (expected | {name: value}).items()
                if key != rng.choice(["drop", "caption"])
            }
            save_entry(bench.project / "corrections.toml", blank.model_copy(update=expected))
            continue
        form = forms[tab]
        field = form.get_by_label({"text": "Transcript", "drop": "Drop", "caption": "No caption"}[name])
        field.fill(value) if name == "text" else field.check()
        is_changed = shown[tab].get(name) != value
        if is_changed and expected.get(name) not in (shown[tab].get(name), value):
            form.get_by_text("Save", exact=True).click()
            expect(form.page.locator("#problem")).to_contain_text("changed elsewhere")
        else:
            save(form)
            expected |= {name: value} if is_changed else {}
        assert entries(bench) == [expected] * bool(expected), step
        forms[tab], shown[tab] = form_of(form.page, bench, "ferry"), dict(expected)
