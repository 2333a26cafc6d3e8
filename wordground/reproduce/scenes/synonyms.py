"""Test sentences whose object words are swapped for words that name the same things."""

from collections.abc import Mapping

from groundcore.corpus.key import KeyedSentence
from groundcore.text.tokens import normalize
from wordground.reproduce.results import shipped

SETS: dict[str, dict[str, str]] = {
    name: {word: own[number] for word, own in shipped("scenes", "synonyms").items()}
    for number, name in enumerate(("S1", "S2", "S3"))
}


def reworded(sentence: KeyedSentence, synonyms: Mapping[str, str]) -> KeyedSentence:
    """Swap the object words, and move the key's spans with them."""
    text, spans, copied = "", [], 0
    for span in sorted(sentence.words):
        text += sentence.text[copied : span.start]
        word, copied = sentence.text[span.start : span.end], span.end
        if span.modality == "geometry":
            word = synonyms.get(normalize(word), word)
        spans.append(span._replace(start=len(text), end=len(text) + len(word)))
        text += word
    return sentence._replace(text=text + sentence.text[copied:], words=tuple(spans))
