"""A trained grounder in a checkpoint. The keys here are the format: code may be renamed, and they may not."""

from collections.abc import Mapping
from typing import Any

from bayes import mixtures
from bayes.cues import Semantics, Tagging
from bayes.features import FeatureMap, Projection
from bayes.model import Bayes
from bayes.posterior import Posterior
from bayes.regions import Regions
from bayes.sentence.grammar import clause_grammar
from bayes.sentence.reader import Reader
from bayes.sentence.salience import Anchors, Salience
from groundcore.gallery import Gallery
from groundcore.pretrained import Pretrained
from groundcore.records import Record
from groundcore.text.embeddings import Embedder
from groundcore.text.tags import Tagger
from groundcore.text.vocabulary import Vocabulary

PRIOR = Record(mixtures.Prior, "clusters", "concentration", "strength", "dof", "scatter")
REGIONS = Record(Regions, "background", "said_of", "word")


def state_of(model: Bayes) -> dict[str, Any]:
    posterior, semantics, tagger = model.posterior, model.semantics, model.tagging.tagger
    (cues, choices, salience), places = model.reader, clause_grammar().places
    return {
        "vocabulary": model.vocabulary.state(),
        "backwards": model.backwards,
        "projections": [[one.mean, one.axes] for one in model.feature_map.projections],
        "leak": model.feature_map.leak,
        "contact": model.feature_map.contact,
        "lexicon": {
            "priors": [PRIOR.state(prior) for prior in posterior.priors],
            "moments": list(posterior.moments),
            "counts": posterior.counts,
            "regions": REGIONS.state(posterior.regions),
        },
        "reader": {
            "cues": cues,
            "choices": {} if choices is None else {name: float(choices[place]) for name, place in places.items()},
            "salience": salience
            and {"centres": salience.anchors.centres, "width": salience.anchors.width, "weights": salience.weights},
        },
        "tagging": {"positions": model.tagging.positions, "tagger": tagger and [tagger.transitions, tagger.words]},
        "semantics": semantics
        and {
            "source": semantics.embedder.source.state(),
            "kind": semantics.embedder.kind,
            "prototypes": semantics.prototypes,
            "rho": semantics.rho,
            "tau": semantics.tau,
        },
        "gallery": model.gallery and model.gallery.state(),
    }


def from_state(state: Mapping[str, Any]) -> Bayes:
    lexicon, reader, tagging, semantics = (state[key] for key in ("lexicon", "reader", "tagging", "semantics"))
    priors = [PRIOR.from_state(prior) for prior in lexicon["priors"]]
    grammar = clause_grammar()
    choices = grammar.concentration * 0
    for name, count in reader["choices"].items():
        choices[grammar.places[name]] = count
    if salience := reader["salience"]:
        salience = Salience(Anchors(salience["centres"], salience["width"]), salience["weights"])
    if semantics:
        embedder = Embedder(Pretrained.from_state(semantics["source"]), semantics["kind"])
        semantics = Semantics(embedder, semantics["prototypes"], semantics["rho"], semantics["tau"])
    return Bayes(
        Vocabulary(state["vocabulary"]),
        state["backwards"],
        FeatureMap([Projection(mean, axes) for mean, axes in state["projections"]], state["leak"], state["contact"]),
        Posterior(priors, lexicon["moments"], lexicon["counts"], REGIONS.from_state(lexicon["regions"])),
        Reader(reader["cues"], choices if reader["choices"] else None, salience),
        Tagging(tagging["positions"], tagging["tagger"] and Tagger(*tagging["tagger"])),
        semantics,
        state["gallery"] and Gallery.from_state(state["gallery"]),
    )
