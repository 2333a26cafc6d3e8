"""Wordings that mean the same have the same reading, and it is the one written out here."""

import pytest

from groundcore.parsing.parser import LabVocabulary
from groundcore.prior.glossary import get_main_sense
from groundcore.reference import expression as ex
from groundcore.reference.interpretation import NO_VOCABULARY, interpret_requests


def parse(text, language, vocabulary=NO_VOCABULARY):
    return interpret_requests([text], language, vocabulary)[0].readings


def written(part):
    """Write a reading's logic, without the words as they were said."""
    viewer = f"@{part.viewer}" if getattr(part, "viewer", None) else ""
    match part:
        case ex.Reading():
            to = f" -> {written(part.destination)}" if part.destination else ""
            return " & ".join(map(written, part.targets)) + to + "".join(f" ?{word}" for word in part.stray_words)
        case ex.Mention():
            number = part.group or part.count or ("many" if part.plural else part.quantifier)
            return f"{number}({', '.join(map(written, part.conditions))})"
        case ex.Looks():
            words = sorted(get_main_sense(word) if word.english else f"?{word.said}" for word in part.words)
            return " ".join([*words, *(f"<{kind} {written(ex.Looks(own))}>" for kind, own in part.details)])
        case ex.Graded():
            return f"{part.scale}{viewer}"
        case ex.Ranked():
            return f"#{part.place} {part.scale}{viewer}" + (f" {written(part.landmark)}" if part.landmark else "")
    name = {ex.Among: "among", ex.Not: "not", ex.Either: "either"}.get(type(part))
    name = name or (f"more {part.scale}" if isinstance(part, ex.Compared) else "~" * part.inverse + str(part.relation))
    return f"{name}{viewer} {' '.join(sorted(map(written, ex.mentions_in(part))))}"


READINGS = {
    "the(cup red)": [
        "the red cup",
        "Could you please pass me the RED cup? Thanks!",
        "can you get the cup that is red",
        "I'm thirsty, so grab the red cup",
        "teh rde cup",
        "No, the red cup",
        "Get the bowl. No wait, the red cup.",
        "Get the bowl. No, the red cup.",
        "the bowl, no, the red cup",
        "the bowl, or rather the red cup",
        "I can't find the red cup",
        "I can't get up, pass me the red cup",
        "get the red cup, I can't reach it",
        "why don't you get the red cup",
        "don't worry, get the red cup if you wouldn't mind",
        "There's a red cup. Bring it here.",
        "I see the bowl, but give me the red cup",
        "put down the bowl and pass me the red cup",
        "es:dame la taza roja, por favor",
        "hi:मुझे लाल कप दे दो",
        "hi:laal cup de do",
    ],
    "the(cup red, not the(bowl))": ["es:deja el cuenco y dame la taza roja"],
    "the(bowl)": ["es:la taza no, el cuenco"],
    "the(can)": ["can you get the can", "the can you see"],
    "the(?stick red)": ["the red stick"],
    "the(camera)": ["fetch the camera"],
    "the(orange fruit)": ["the orange", "es:la naranja"],
    "the(orange)": ["the orange one"],
    "any(cup)": ["a cup", "any cup will do", "one of the cups", "es:cualquiera de las tazas", "hi:कोई भी कप"],
    "2(cup)": ["both cups", "the two cups", "es:ambas tazas", "hi:दोनों कप", "hi:दो कप दो"],
    "many(cup)": ["all the cups", "the cups", "es:las tazas", "hi:सारे कप"],
    "the(cup) & the(bowl)": [
        "the cup and the bowl",
        "both the cup and the bowl",
        "get the cup and give me the bowl",
        "move the cup and move the bowl",
    ],
    "any(either the(blue cup) the(cup red))": ["the red or blue cup", "the red cup or the blue one"],
    "any(not the(cup))": [
        "anything but the cup",
        "something other than the cup",
        "es:cualquier cosa menos la taza",
        "hi:कप के अलावा कुछ भी",
    ],
    "the(cup, not the(red))": [
        "the cup that isn't red",
        "the non-red cup",
        "es:la taza que no es roja",
        "hi:कप जो लाल नहीं है",
    ],
    "the(cup, not the(cup <part lid>))": ["the cup without a lid", "es:la taza sin tapa", "hi:बिना ढक्कन वाला कप"],
    "": [
        "don't touch the cup",
        "I do not want the cup",
        "stop",
        "I wouldn't touch the cup",
        "I can't use the cup",
        "I'd rather not have the cup",
        "Sam doesn't want the cup",
        "we won't need the cup",
        "the robot shouldn't take the cup",
        "the cup is not needed",
        "under no circumstances take the cup",
        "do not, I repeat, take the cup",
        "es:no toques la taza",
        "hi:कप को मत छुओ",
    ],
    "the(cup, not the(touching the(book)))": ["the cup that doesn't touch the book"],
    "the(blue cup, not the(cup red))": ["don't take the red cup, take the blue one"],
    "the(bowl, not the(cup))": [
        "I don't want the cup, give me the bowl",
        "leave the cup and pass me the bowl",
        "the cup is no good, the bowl please",
        "The cup isn't what I need. Bring me the bowl.",
        "I didn't ask for the cup, I want the bowl",
        "Sam doesn't want the cup, get the bowl",
        "get the bowl, I won't need the cup",
    ],
    "the(cup, on the(book))": [
        "the cup on top of the book",
        "The cup is on the book, and I can see a bowl behind the box.",
        "es:la taza encima del libro",
        "hi:किताब पर रखा हुआ कप",
    ],
    "the(cup, inside the(bowl))": ["the cup in the bowl", "es:la taza dentro del cuenco", "hi:कटोरे के अंदर वाला कप"],
    "the(from the(cage))": ["take the object out of the cage", "hi:पिंजरे में से चीज़ निकालो"],
    "the(cup, left the(book))": [
        "the cup left of the book",
        "the cup on the left-hand side of the book",
        "es:la taza a la izquierda del libro",
        "hi:किताब के बाईं ओर वाला कप",
    ],
    "the(cup, on the(book, under the(box)))": ["the cup on the book that is under the box"],
    "the(between the(book) the(cup))": ["whatever is in between the cup and the book", "hi:किताब और कप के बीच वाली चीज़"],
    "the(book, either the(book <part cup>) the(~on the(cup)))": [
        "the book the cup is standing on",
        "the book with the cup on top",
    ],
    "the(cup) -> the(bowl)": [
        "put the cup in the bowl",
        "move the cup to the left of the bowl",
        "pick up the cup and then drop it into the bowl",
        "es:pon la taza en el cuenco",
        "hi:कप को कटोरे में रखो",
    ],
    "the(ball, #1 left)": ["the leftmost ball", "the farthest ball to the left", "es:la pelota más a la izquierda"],
    "the(cup, #2 left@listener)": ["the second cup from your left", "the cup that's second from your left"],
    "the(cup, #1 near@speaker)": [
        "the cup nearest to me",
        "the closest cup to me",
        "the cup closet to me",
        "es:la taza mas cercana a mi",
        "hi:मेरे सबसे पास वाला कप",
    ],
    "the(cup, #1 near the(bowl))": ["the cup closest to the bowl", "hi:कटोरे के सबसे पास वाला कप"],
    "the(cup, more big the(book))": [
        "the cup bigger than the book",
        "es:la taza más grande que el libro",
        "hi:किताब से बड़ा कप",
    ],
    "the(among stack(), #1 top)": ["the top of the stack", "the thing on top of the pile"],
    "the(among 2(cup), #1 left)": [
        "See the two cups? I want the left one.",
        "of the two cups, the leftmost",
        "there are two cups, give me the left one",
    ],
    "the(cup) ?if ?it ?is ?clean": ["get the cup if it is clean"],
}


@pytest.mark.parametrize(("reading", "text"), [(key, text) for key, texts in READINGS.items() for text in texts])
def test_the_likeliest_reading(reading, text):
    language, _, said = text.rpartition(":")
    assert written(next(iter(parse(said, language or "en")))) == reading


def test_a_doubtful_attachment_gives_both_readings():
    assert set(map(written, parse("the cup on the book on the left", "en"))) >= {
        "the(cup, on the(book, left))",
        "the(cup, left, on the(book))",
    }


@pytest.mark.parametrize(
    ("language", "text"),
    [("de", "nicht der Ball"), ("en", "nicht der Ball"), ("fr", "pas la tasse"), ("ru", "не мяч"), ("fi", "ei pallo")],
)
def test_a_negation_is_never_dropped(language, text):
    reading = next(iter(parse(text, language)))
    assert not reading.targets or reading.stray_words


@pytest.mark.parametrize("is_head_final", [False, True])
def test_an_invented_language_is_parsed_by_its_learned_roles(is_head_final):
    roles = {"fep": "grammar", "zub": "description", "wug": "description", "glorp": "relation", "dax": "description"}
    words = ["fep", "zub", "wug", "glorp", "fep", "dax"]
    text = " ".join(reversed(words) if is_head_final else words)
    reading = next(iter(parse(text, "xx", LabVocabulary(roles.get, list(roles), is_head_final))))
    assert written(reading) == "the(?wug ?zub, None the(?dax))"


def test_a_learned_relation_word_works_inside_english():
    vocabulary = LabVocabulary({"zorp": "relation"}.get, ["zorp"])
    assert written(next(iter(parse("get the cup zorp the book", "en", vocabulary)))) == "the(cup, None the(book))"


@pytest.mark.parametrize("word", ["dax", "wug", "blicket", "toma"])
def test_an_invented_word_is_no_typo(word):
    assert written(next(iter(parse(f"the {word}", "en")))) == f"the(?{word})"
