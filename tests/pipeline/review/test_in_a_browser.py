import re
import tomllib

import pytest
import soundfile

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import Correction
from mosscap_assets.corrections.review_log import read_review_log
from mosscap_assets.project import Project
from tests.pipeline.review.conftest import catch_up
from tests.pipeline.test_labels import add_takes
from tests.pipeline.workbench import sample, write_speech

pytestmark = pytest.mark.browser


def id_of(bench, words):
    [sentence_id] = bench.column("SELECT sentence_id FROM sentences WHERE contains(heard, ?)", words)
    return sentence_id


def form_of(page, bench, words):
    page.goto(f"/sentences/{id_of(bench, words)}")
    page.click("article.chosen summary:text('Correct')")
    return page.locator("article.chosen form[data-correct]")


def save(form):
    with form.page.expect_navigation():
        form.get_by_text("Save", exact=True).click()


def exported(bench):
    catch_up(bench)
    return " ".join(row["text"] for row in bench.rows())


def saved(bench):
    return Project.open(bench.project).corrections


def test_every_corrected_clip_has_a_row_with_its_caption_as_written(bench, page):
    bench.edit("mosscap.toml", "max_clip_s = 30", "max_clip_s = 5")
    catch_up(bench)
    firsts = bench.column("SELECT min(sentence_id) FROM captions GROUP BY clip_id")
    page.goto("/sentences")
    for sentence_id in firsts:
        page.click(f"[id='{sentence_id}'] .play")
        page.keyboard.press("c")
        for number, phrase in enumerate(["hushed", "very sad", "", "", ""], 1):
            page.get_by_label(f"Caption phrase {number}").fill(phrase)
        page.keyboard.press("Enter")
        page.wait_for_selector(f"[id='{sentence_id}'] .corrected")
    assert len(firsts) >= 8 and exported(bench).count("(hushed, very sad)") == len(firsts)


def test_a_drop_says_beforehand_what_else_goes_and_a_keep_saves_it(bench, page, expect):
    bench.edit("mosscap.toml", "min_clip_s = 1.0", "min_clip_s = 2.0")
    form = form_of(page, bench, "Then I heard")
    expect(form.locator(".drop-effect")).to_contain_text("also takes 1 sentence")
    expect(form.locator(".drop-effect li")).to_contain_text(["They were all safe."])
    form.get_by_label("Drop").check()
    save(form)
    text = exported(bench)
    assert "bell" not in text and "safe" not in text and len(bench.sql("FROM rejections")) == 2

    form = form_of(page, bench, "all safe")
    expect(page.locator("article table")).to_contain_text("shorter than captions.min_clip_s = 2")
    form.get_by_label("Keep").check()
    save(form)
    assert "They were all safe." in exported(bench)


def test_two_tabs_both_hold_or_show_their_conflict(bench, page, expect):
    first, second, third = (form_of(page.context.new_page(), bench, "ferry") for _ in range(3))
    first.get_by_label("Transcript").fill("The fairy left.")
    save(first)
    second.get_by_label("No caption").check()
    save(second)
    third.get_by_label("Transcript").fill("The barge left.")
    third.get_by_text("Save", exact=True).click()
    expect(third.page.locator("#problem")).to_contain_text(
        'changed elsewhere since this page was loaded, to "The fairy'
    )
    assert [(c.text, c.caption) for c in saved(bench).sentences] == [("The fairy left.", [])]


def test_a_burst_tag_works_and_other_markup_is_refused(bench, page, expect):
    form = form_of(page, bench, "Nobody")
    for markup, advice in (("(whispering)", "goes in its caption"), ("[pause 0.5s]", "Pauses are measured")):
        form.get_by_label("Transcript").fill(f"Nobody {markup} came.")
        form.get_by_text("Save", exact=True).click()
        expect(page.locator("#problem")).to_contain_text(advice)
    assert not saved(bench).sentences
    form.get_by_label("Transcript").fill("[laughs] Nobody came.")
    save(form)
    text, notes = exported(bench), Project.open(bench.project).lexicon.slots["burst.laugh:0"][1]
    assert re.search(rf"\(({'|'.join(notes)})\)[^.]*Nobody came\.", text) and "laughs Nobody" not in text


def test_the_file_takes_an_entry_by_hand_after_the_last_is_removed(bench, page):
    form = form_of(page, bench, "ferry")
    form.get_by_label("Drop").check()
    save(form)
    page.goto("/corrections")
    with page.expect_navigation():
        page.click("text=Remove")
    path = bench.project / "corrections.toml"
    entry = f'[[correction]]\nsentence_id = "{id_of(bench, "Nobody")}"\nwas = "Nobody came."\ndrop = true\n'
    path.write_text(path.read_text() + entry)
    assert len(tomllib.loads(path.read_text())["correction"]) == 1
    text = exported(bench)
    assert "ferry" in text and "Nobody" not in text


def test_a_rejection_gives_its_measure_and_limit_and_can_be_overruled(bench, page, expect):
    bench.edit("mosscap.toml", "min_confidence = 0.7", "min_confidence = 0.99")
    keep = Correction(sentence_id=id_of(bench, "Nobody"), was="Nobody came.", keep=True)
    save_entry(bench.project / "corrections.toml", keep)
    assert "Nobody came." in exported(bench) and len(bench.rows()) == 1
    page.goto(f"/sentences/{id_of(bench, 'ferry')}")
    expect(page.locator("article tbody tr").first).to_have_text(
        re.compile(r"rejected\s*confidence\s*0.95\s*low_confidence: under quality.min_confidence = 0.99")
    )


def test_a_speaker_is_corrected_named_and_merged_for_all_their_clips(bench, page):
    def describe(words, name, gender="", age=""):
        page.goto(f"/sentences/{id_of(bench, words)}")
        page.click("#speaker summary")
        form = page.locator("#speaker form")
        form.get_by_label("Name").fill(name)
        form.get_by_label("Gender").select_option(gender)
        form.get_by_label("Age").fill(age)
        save(form)
        catch_up(bench)
        who = "regexp_extract(instruction, '^(.+?)( with |[,.])', 1)"
        return dict(bench.sql(f"SELECT DISTINCT speaker, {who} FROM clips"))

    assert describe("ferry", "Sam", "male", "forties") == {
        "Sam": "A man in his forties",
        "voice-1": "A woman",
    }
    assert describe("glue", "Sam") == {"Sam": "A man in his forties"}
    assert describe("glue", "Sam", "male", "62") == {"Sam": "A 62-year-old man"}
    assert bench.sql("SELECT speaker, sentences FROM named_speakers") == [
        ("Sam", len(bench.sql("FROM captions")))
    ]


def test_a_tried_setting_saves_what_is_on_screen_and_only_what_changed(bench, page, expect):
    page.goto("/try")
    page.get_by_label("captions.top_k").fill("1")
    page.click("text=Compare")
    expect(page.locator("#share")).to_contain_text("of captions change")
    page.get_by_label("captions.top_k").fill("2")
    bench.edit("mosscap.toml", 'mode = "delivery"', 'mode = "soft"  # by hand')
    before = (bench.project / "mosscap.toml").read_text()
    with page.expect_navigation():
        page.click("text=Save to mosscap.toml")
    assert (bench.project / "mosscap.toml").read_text() == before.replace("top_k = 3", "top_k = 2")
    expect(page.locator("#standing")).to_contain_text("captions.top_k changed from 3 to 2")


def test_the_preview_has_the_exports_rows_and_labels_the_full_form(bench, page, expect):
    page.goto(f"/sentences/{id_of(bench, 'ferry')}")
    [row] = [row for row in bench.rows() if "ferry" in row["text"]]
    expect(page.locator(".exported dd")).to_contain_text([row["instruction"], row["text"]])
    expect(page.locator("h2:has(+ dl #prompt)")).to_have_text("Fully annotated form")


def test_the_keyboard_pass_keeps_its_place_and_remembers(bench, page, expect, monkeypatch):
    monkeypatch.setattr("mosscap_assets.review.search.PAGE_SIZE", 4)
    ids = bench.column("SELECT sentence_id FROM sentences WHERE source LIKE '%light%' ORDER BY start_s")

    def press(keys, then_at):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("tr.chosen")).to_have_id(ids[then_at])

    page.goto(f"/sentences?heard=no&recording={ids[0].partition('-')[0]}")
    press("jyn", 2)
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    press("u", 1)
    press("dt", 2)
    page.get_by_label("Transcript").fill("I kept the lamp.")
    press(["Enter"], 3)
    page.wait_for_selector("tr.chosen .heard")
    page.reload()
    press("", 3)
    with page.expect_navigation():
        page.keyboard.press("o")
    with page.expect_navigation():
        page.keyboard.press("b")
    press("y", 4)

    assert "page=2" in page.url and "heard=no" in page.url
    assert [(c.sentence_id, c.drop, c.caption, c.text) for c in saved(bench).sentences] == [
        (ids[1], True, None, None),
        (ids[2], False, None, "I kept the lamp."),
    ]
    assert [name for name, h in read_review_log(bench.project).items() if h.accepted is not None] == [
        ids[0],
        ids[3],
    ]
    page.goto("/sentences?heard=yes")
    expect(page.locator("tr .mark")).to_contain_text(["accepted", "corrected", "corrected", "accepted"])


def test_markup_in_a_name_is_text_and_replaced_audio_is_not_played(bench, page, expect):
    markup = "<img src=x onerror=alert`1`>"
    path = write_speech(bench.audio / "en" / f"{markup}.wav")
    page.goto("/run")
    expect(page.locator("#pending")).to_contain_text("inputs: 1 added")
    bench.run()
    page.goto("/sentences")
    expect(page.locator("#standing")).to_have_text("")
    assert markup in page.inner_text("tbody") and page.locator("img").count() == 0
    soundfile.write(path, *sample("lighthouse", 0, 4))
    page.keyboard.press("j")
    expect(page.locator("#problem")).to_contain_text(f"{markup}.wav has changed since the last run")
    path.unlink()
    page.keyboard.press("o")
    expect(page.get_by_role("alert").first).to_contain_text("was moved or deleted")


def test_the_labelling_pass_teaches_a_new_style_through_to_the_export(bench, page, expect):
    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    add_takes(bench, 10)
    bench.run()
    page.goto("/label")
    for box in page.locator("[name=class]:checked").all()[::-1]:
        box.uncheck()
    page.fill("[name=more]", "Sports commentary")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("button", name="Fit and apply")).to_be_disabled()

    first = page.get_attribute("#question", "data-id")
    press("1")
    assert [(c.sentence_id, c.emotion) for c in saved(bench).sentences] == [(first, "Sports commentary")]
    press("u")
    assert not saved(bench).sentences and page.get_attribute("#question", "data-id") == first
    press("s")
    assert page.get_attribute("#question", "data-id") != first
    while sum(c.emotion != "neutral" for c in saved(bench).sentences) < 5 or len(saved(bench).sentences) < 12:
        press("1" if "Good morning" in page.inner_text("#question .words") else "0")
    expect(page.locator("#classes tr", has_text="Sports commentary")).to_contain_text("passed")

    page.get_by_role("button", name="Fit and apply").click()
    expect(page.locator("h2")).to_have_text("The last run from this page finished", timeout=90_000)
    takes = [row for row in bench.rows() if "takes/" in row["source"]]
    styled = {row["source"] for row in takes if "Sports commentary" in row["instruction"] + row["text"]}
    assert styled == {row["source"] for row in takes if "workshop" in row["source"]} and len(styled) == 10
    page.goto("/sentences?origin=learnt")
    expect(page.locator(".origin").first).to_have_text("learnt")
