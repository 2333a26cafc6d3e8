"""Word-by-word readings: the grounder's own, helped where a sentence says more than its clauses can."""

import torch

from groundcore.interfaces import Grounder, Question, WordReading
from groundcore.learning.alignment import Aligner
from groundcore.prior.combination import Judge
from groundcore.reference.expression import Compared, Graded, Looks, Not, Ranked, Related, Word, mentions_in
from groundcore.reference.interpretation import build_vocabulary, interpret_description
from groundcore.reference.relations import PLACES
from groundcore.reference.scene import Scene
from groundcore.reference.status import answer
from groundcore.text.tokens import normalize


def without_rivals(question: Question, grounder: Grounder) -> Question:
    """Set aside the look-alikes that "leftmost", "not" or "between" rules out, which clauses cannot express."""
    percept, text, language = question
    interpretation = interpret_description(text, language, build_vocabulary(grounder, language))
    targets = interpretation.reading.targets
    if len(percept) < 2 or len(targets) != 1 or not any(map(_is_beyond_clauses, targets[0].conditions)):
        return question
    found = answer(interpretation, Scene(judge := Judge(percept, language, None, grounder)))
    if found.status != "found":
        return question
    looks = Aligner(judge).looks
    is_rival = (alike := looks(targets[0])) > alike[found.objects].min() / 2
    for landmark in (one for condition in targets[0].conditions for one in mentions_in(condition)):
        is_rival &= looks(landmark) < 0.5
    is_rival[found.objects] = False
    return question._replace(percept=percept.only(torch.from_numpy(~is_rival).nonzero()[:, 0]))


def as_taught(reading: WordReading, judge: Judge) -> WordReading:
    """A word that the grounder has never heard, but that was taught, is about the object that it is true of."""
    word = Word(normalize(reading.word))
    if judge.examples(word) or judge.named([word])[0]:
        (truths,) = judge.judgement(Looks((word,))).atoms.values() or [torch.zeros(1)]
        if truths.max() > 0.5:
            meant, probability = int(judge.percept.ids[truths.argmax()]), float(truths.max() ** 2 / truths.sum())
            return reading._replace(modality="geometry", objects=(meant,), probability=probability)
    return reading


def _is_beyond_clauses(condition: object) -> bool:
    match condition:
        case Related(landmarks=landmarks):
            return len(landmarks) > 1
        case Graded(scale=scale):
            return scale in PLACES
    return isinstance(condition, Ranked | Compared | Not)
