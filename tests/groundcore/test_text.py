import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundcore.errors import WordgroundError
from groundcore.text.stopwords import phrases
from groundcore.text.tokens import MAX_CHARACTERS, concept, language_code, tokenize
from groundcore.text.vocabulary import Vocabulary

WORDS = ["red", "cup", "it's", "pequeña", "marrón", "लाल", "चीज़", "टमाटर", "größe", "красный", "빨간", "が", "42"]
GAPS = [" ", ", ", "\n", "\t", "\xa0", "! ", " 👍🏽 ", "❤️", " — ", "। ", "¿", "…", " '", "\x00"]


def words(text):
    return [token.word for token in tokenize(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The RED cup!!", ["the", "red", "cup"]),
        ("It’s blue-green", ["it's", "blue", "green"]),
        ("¿Un LIMO\u0301N pequen\u0303o?", ["un", "limón", "pequeño"]),
        ("यह लाल टमाटर है।", ["यह", "लाल", "टमाटर", "है"]),
        ("ＲＥＤ ﬂask", ["red", "flask"]),
        ("yel\u00adlow", ["yellow"]),
        ("红色 cup", ["红", "色", "cup"]),
        ("🍎 ... 👨‍🔬", []),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


def test_both_spellings_of_a_hindi_nukta_are_one_word():
    assert words("ची\u095b") == words("ची\u091c\u093c")


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GAPS))), st.sampled_from(["NFC", "NFD"]))
def test_words_are_found_in_place_whatever_parts_them(pairs, form):
    typed = [(unicodedata.normalize(form, word.capitalize()), gap) for word, gap in pairs]
    text = "".join(word + gap for word, gap in typed)
    assert words(text) == [word for word, _ in pairs]
    assert [text[start:end] for _, start, end in tokenize(text)] == [word for word, _ in typed]


@given(st.text(st.characters(), max_size=80))
def test_any_text_gives_ordered_spans_that_do_not_overlap(text):
    tokens = tokenize(text)
    edges = [0, *(edge for token in tokens for edge in token[1:]), len(text)]
    assert edges == sorted(edges)
    assert all(token.word for token in tokens)


def test_the_longest_text():
    assert words("a" * MAX_CHARACTERS) == ["a" * MAX_CHARACTERS]
    with pytest.raises(WordgroundError, match="2,001 characters"):
        tokenize("a" * (MAX_CHARACTERS + 1))


@pytest.mark.parametrize("name", ["es", "ES", " es-MX", "es_ES", "Spanish", "ｅｓ"])
def test_language_names(name):
    assert language_code(name) == "es"


@pytest.mark.parametrize(
    ("language", "forms", "other"),
    [
        ("en", ["knife", "knives"], "knit"),
        ("en", ["tomato", "tomatoes"], "potato"),
        ("es", ["rojo", "roja", "rojos", "rojas"], "ropa"),
        ("es", ["limón", "limones"], "lima"),
        ("hi", ["पीला", "पीली", "पीले"], "नीला"),
        ("de", ["rot", "rote", "roten"], "rund"),
        ("zu", ["bomvu"], "bomvus"),
    ],
)
def test_inflections_share_a_concept(language, forms, other):
    assert len({concept(form, language) for form in forms}) == 1
    assert concept(other, language) != concept(forms[0], language)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "This looks like a small round can", ["small", "round", "can"]),
        ("es", "Esto es una taza pequeña de color rojo", ["taza", "pequeña", "rojo"]),
        ("hi", "यह एक लाल टमाटर है।", ["लाल", "टमाटर"]),
        ("sw", "Hiki ni kikombe chekundu", ["hiki", "ni", "kikombe", "chekundu"]),
    ],
)
def test_only_grammar_is_dropped(language, text, expected):
    assert phrases(text, language).runs == [expected]


@pytest.mark.parametrize(
    ("language", "text", "runs"),
    [
        ("en", "the red cup in front of the book", [["red", "cup"], ["book"]]),
        ("es", "la taza roja encima del libro", [["taza", "roja"], ["libro"]]),
        ("hi", "किताब के ऊपर लाल कप", [["लाल", "कप"], ["किताब"]]),
    ],
)
def test_the_thing_meant_comes_before_its_landmark(language, text, runs):
    assert phrases(text, language).runs == runs


@pytest.mark.parametrize(("language", "text"), [("en", "it isn’t red"), ("es", "no es rojo"), ("hi", "लाल नहीं है")])
def test_negation_is_noticed(language, text):
    said = phrases(text, language)
    assert said.negated
    assert len(said.words) == 1


def test_a_vocabulary_shows_the_commonest_spelling_and_keeps_languages_apart():
    said = [("berries", "en"), ("berries", "en"), ("berry", "en"), ("red", "en"), ("red", "es")]
    vocabulary = Vocabulary(Vocabulary.of(said).state())
    assert vocabulary.words("en") == ["berries", "red"]
    assert vocabulary.number("berry", "en") == vocabulary.number("berries", "en") == 0
    assert vocabulary.number("red", "en") != vocabulary.number("red", "es")
    assert vocabulary.number("berry", "es") is None
