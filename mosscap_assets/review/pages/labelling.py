"""The labelling pass: label the sentences that would teach most, then learn the classes and apply them."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.lexicon import add_style, concept_of, slot_for
from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import CORRECTIONS_FILE
from mosscap_assets.corrections.review_log import note_heard, read_review_log
from mosscap_assets.fitting.learning.learner import Learner
from mosscap_assets.fitting.learning.sample import labels_of
from mosscap_assets.fitting.learning.selection import next_to_label
from mosscap_assets.fitting.learning.training_set import ENOUGH_EXAMPLES
from mosscap_assets.review.forms import SentenceForm
from mosscap_assets.review.pages.browse import passage
from mosscap_assets.review.state import review_state
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.emotion_classes import CLASSES

MAX_CLASSES = 9
"""Each has a digit for its key."""

blueprint = Blueprint("labelling", __name__)


def _slot(word: str) -> str:
    slots = review_state().project.label_reader.slots(word)
    if slots is None or len(slots) > 1:
        raise MosscapError(f"{word!r} is not one word of the lexicon. Choose the classes again.")
    return slots[0] if slots else NEUTRAL


def _words() -> list[str]:
    """The classes that the address or the form names, each once."""
    words = {
        concept_of(_slot(word)): word for word in request.values.getlist("class") if _slot(word) != NEUTRAL
    }
    if len(words) > MAX_CLASSES:
        raise MosscapError(f"Label at most {MAX_CLASSES} classes at a time. The labels of all passes add up.")
    return list(words.values())


def _to_pass(words: list[str], **more: str) -> Response:
    return redirect(url_for(".label", **{"class": words}, **more), 303)  # type: ignore[arg-type]


@blueprint.get("/label")
def label() -> str:
    project, sample, words = review_state().project, review_state().sample(), _words()
    learner = Learner(sample, labels_of(sample, project))
    reports = {report.name: report for report in learner.reports()}
    shown = {"reports": reports, "enough": ENOUGH_EXAMPLES, "words": words}
    if not words:
        slots, styles = project.lexicon.slots, project.lexicon.words.styles
        offered = {
            name: name if name in styles else slots[slot_for(name)][1][0] for name in project.lexicon.classes
        }
        usual = reports.keys() & offered.keys() or {*CLASSES, *styles}
        return render_template("label.html", **shown, offered=offered, usual=usual)
    ids = sample.sentences["sentence_id"]
    row = ids.index_of(request.args.get("again", ""))
    if row is None:
        row = next_to_label(learner, [NEUTRAL, *map(_slot, words)], read_review_log(project.folder))
    return render_template(
        "label.html",
        **shown,
        sentence=None if row is None else sample.sentences.row(row, named=True),
        names={word: concept_of(_slot(word)) or NEUTRAL for word in (*words, NEUTRAL)},
    )


@blueprint.post("/label/classes")
def choose() -> Response:
    """A word that the lexicon lacks becomes one of the user's styles."""
    typed = [word for each in request.form.get("more", "").split(",") if (word := " ".join(each.split()))]
    with review_state().editing():
        for word in typed:
            if review_state().project.label_reader.slots(word) is None:
                add_style(review_state().folder, word)
    return _to_pass(_words() + typed)


@blueprint.post("/label")
def answer() -> Response:
    """No word skips the sentence."""
    sentence_id, word = request.form["sentence_id"], request.form["word"]
    with review_state().editing():
        if word:
            _slot(word)
            _save(sentence_id, None, word)
        note_heard(review_state().folder, sentence_id)
    return _to_pass(_words(), last=sentence_id, word=word)


@blueprint.post("/label/undo")
def undo() -> Response:
    sentence_id, word = request.form["sentence_id"], request.form["word"]
    with review_state().editing():
        _save(sentence_id, word or None, None)
    return _to_pass(_words(), again=sentence_id)


def _save(sentence_id: str, was: str | None, word: str | None) -> None:
    [own] = passage(sentence_id, alone=True).sentences
    saved = SentenceForm(review_state().project, own).saved
    if saved.emotion not in (was, word):
        abort(
            409,
            f"This sentence has meanwhile been labelled {saved.emotion!r}. Change that under Corrections.",
        )
    save_entry(review_state().folder / CORRECTIONS_FILE, saved.model_copy(update={"emotion": word}))


@blueprint.post("/label/apply")
def apply() -> Response:
    if not review_state().start_run(("fit", "--apply"), ("run",)):
        abort(409, "A run is in progress. Fit and apply once it has ended.")
    return redirect(url_for("changes.run"), 303)
