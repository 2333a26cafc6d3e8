import pytest

from groundcore.prior.everyday import everyday
from groundcore.prior.factors import compose_phrase
from groundcore.prior.glossary import split_description
from groundcore.reference.expression import Looks


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "roten Äpfel", "red apple"),
        ("fr", "bouteilles vertes", "green bottle"),
        ("pt", "colher de madeira", "wooden spoon"),
        ("it", "forbici gialle", "yellow scissors"),
        ("es", "naranja", "orange fruit"),
        ("es", "cuchara naranja", "orange spoon"),
        ("hi", "नीली बोतल", "blue bottle"),
        ("zh", "红色的苹果", "red apple"),
        ("zh", "白日梦", "白日梦"),
        ("ja", "青いスプーン", "blue spoon"),
        ("en", "grüne Flasche", "green bottle"),
        ("en", "yelow bananna", "yellow banana"),
        ("en", "dax", "dax"),
    ],
)
def test_a_description_is_translated_as_far_as_it_is_known(language, text, expected):
    assert compose_phrase(Looks(split_description(text, language))) == expected


def test_a_lab_word_is_not_corrected_to_an_everyday_word():
    assert [word.said for word in split_description("bottel", "en", ["bottel"])] == ["bottel"]
    assert [word.said for word in split_description("bottel", "en")] == ["bottle"]


def test_a_broad_name_covers_its_narrower_kinds():
    assert everyday().kinds_with("box") > everyday().kinds_with("cereal box") > set()
