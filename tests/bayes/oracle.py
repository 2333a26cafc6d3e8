"""The grounder's model, written plainly: loops over draws, Pólya urns, and scipy's densities."""

import math
from collections import Counter
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from bayes import hyperparameters as hp
from bayes.features import GROUNDED, OTHER, SPATIAL
from bayes.sentence.grammar import FRESH, LANDMARK, OPENING, SAME_REFERENT, STAY, clause_grammar


class Telling(NamedTuple):
    """One way in which a sentence can have come about."""

    things: tuple  # what each word is said of: a modality, and a row or a filler
    choices: tuple  # the grammar's: a choice, and the option taken
    first: int | None
    log_picks: float  # of the objects picked, but for the first referent
    steps: tuple = ()  # a move and a state for each word, and for the end


class Hidden(NamedTuple):
    clusters: tuple  # by modality and row
    tellings: tuple
    sources: tuple


class Parameters(NamedTuple):
    distributions: dict  # by name, as in `concentrations`
    gaussians: dict  # a mean and a covariance, by modality and cluster
    stray: float
    foci: tuple


def tellings(case, sentence):
    scene, length = case.scene[sentence], case.lengths[sentence]
    return (_by_clause if case.clauses else _by_word)(case, scene, length)


@cache
def _by_word(case, scene, length):
    options = [((OTHER, OPENING), 0.0)]
    for modality in filter(case.used.__getitem__, GROUNDED):
        rows = [row for row, owner in enumerate(case.rows(modality)) if owner[0] == scene]
        options += [((modality, row), -math.log(len(rows))) for row in rows]
    return [
        Telling(tuple(thing for thing, _ in picked), (), None, sum(log for _, log in picked))
        for picked in product(options, repeat=length)
    ]


@cache
def _by_clause(case, scene, length):
    states = clause_grammar().states

    def walk(told, source, pair):
        for move, target, choices in _successors(source):
            steps, ending = (*told.steps, (move, target)), states[target].phrase == "end"
            if ending != (len(told.things) == length):
                continue
            if ending:
                yield told._replace(choices=told.choices + choices, steps=steps)
                continue
            for new_pair, log_pick in _pairs_after(case, scene, move, pair):
                if thing := _thing(case, scene, states[target], *new_pair):
                    first = new_pair[0] if pair is None else told.first
                    longer = Telling(
                        (*told.things, thing), told.choices + choices, first, told.log_picks + log_pick, steps
                    )
                    yield from walk(longer, target, new_pair)

    return list(walk(Telling((), (), None, 0.0), len(states), None))


@cache
def _successors(source):
    grammar = clause_grammar()
    certain, width = grammar.concentration.numel(), grammar.concentration.shape[1]
    return [
        (move, target, tuple(divmod(factor, width) for factor in factors if factor < certain))
        for move, by_target in enumerate(grammar.factors[source].tolist())
        for target, factors in enumerate(by_target)
        if max(factors) <= certain
    ]


@cache
def _pairs_after(case, scene, move, pair):
    size = case.sizes[scene]
    if move == STAY:
        return [(pair, 0.0)]
    referents = range(size) if move == FRESH else [pair[0] if move == SAME_REFERENT else pair[1]]
    found = []
    for referent in referents:
        appeal = {key[2]: case.salience[row] for row, key in enumerate(case.pairs) if key[:2] == (scene, referent)}
        for landmark, weight in (appeal or {referent: 1.0}).items():
            chance = weight / (sum(appeal.values()) or 1.0) / (len(referents) if pair else 1)
            found.append(((referent, landmark), math.log(chance)))
    return found


@cache
def _thing(case, scene, state, referent, landmark):
    if state.modality == OTHER:
        return OTHER, state.filler
    if not case.used[state.modality]:
        return None
    if state.modality == SPATIAL:
        return (SPATIAL, case.pairs.index((scene, referent, landmark))) if referent != landmark else None
    return state.modality, case.objects.index((scene, landmark if state.role == LANDMARK else referent))


@cache
def concentrations(case):
    """Name every Dirichlet distribution of the model, and give its prior."""
    named = {
        ("weights", modality): [prior.concentration] * prior.clusters for modality, prior in enumerate(case.priors)
    }
    for modality in np.flatnonzero(case.used):
        named |= {("words", modality, cluster): case.word_prior[modality] for cluster in range(case.width)}
    if case.clauses:
        named |= {("choice", choice): row for choice, row in enumerate(clause_grammar().concentration.tolist())}
        named |= {("cues", modality): [hp.CUE_CONCENTRATION] * case.tags for modality in range(OTHER + 1)}
    else:
        named |= {("cues", tag): hp.CUE_CONCENTRATION * np.array(case.used) for tag in range(case.tags)}
    return {name: [float(value) for value in prior] for name, prior in named.items()}


def things_of(told):
    return [thing for telling in told for thing in telling.things]


def cluster_draws(clusters):
    return tuple((("weights", modality), cluster) for modality in GROUNDED for cluster in clusters[modality])


def syntax_draws(case, told):
    choices = [(("choice", choice), option) for telling in told for choice, option in telling.choices]
    cued = zip(things_of(told), case.tag, strict=True)
    cues = [(("cues", modality), tag) if case.clauses else (("cues", tag), modality) for (modality, _), tag in cued]
    return (*choices, *cues)


def word_draws(hidden):
    return tuple(
        (("words", modality, row if modality == OTHER else hidden.clusters[modality][row]), source)
        for (modality, row), source in zip(things_of(hidden.tellings), hidden.sources, strict=True)
    )


def log_heard(case, sources):
    """Return the log probability of the words heard, given those drawn: Eq. 10's blend, or nothing."""
    return sum(math.log(case.confusion[source][word]) for source, word in zip(sources, case.word, strict=True))


def openings_probability(case, told, stray, foci):
    return math.prod(
        (1 - stray) * (telling.first == foci[scene]) + stray / case.sizes[scene] if case.clauses else 1.0
        for telling, scene in zip(told, case.scene, strict=True)
    )


def log_assignments(case, parameters, hidden):
    """Return log p(assignments, words | parameters)."""
    drawn = cluster_draws(hidden.clusters) + syntax_draws(case, hidden.tellings) + word_draws(hidden)
    return (
        sum(math.log(parameters.distributions[name][outcome]) for name, outcome in drawn)
        + sum(telling.log_picks for telling in hidden.tellings)
        + math.log(openings_probability(case, hidden.tellings, parameters.stray, parameters.foci))
        + log_heard(case, hidden.sources)
    )


def log_density(case, parameters, hidden):
    """Return the joint density of everything, less the flat priors of the stray rate and the foci."""
    total = log_assignments(case, parameters, hidden)
    total += sum(log_dirichlet(parameters.distributions[name], prior) for name, prior in concentrations(case).items())
    for (modality, cluster), (mean, covariance) in parameters.gaussians.items():
        prior = case.priors[modality]
        total += log_niw(mean, covariance, 0 * mean, prior.strength, prior.dof, prior.scatter.numpy())
        for row in _members(case, modality, hidden.clusters[modality], cluster):
            total += stats.multivariate_normal.logpdf(row, mean, covariance)
    return total


def log_dirichlet(point, concentration):
    possible = np.array(concentration) > 0
    return stats.dirichlet.logpdf(point[possible], np.array(concentration)[possible]) if possible.sum() > 1 else 0.0


def log_niw(mean, covariance, centre, strength, dof, scatter):
    spread = stats.invwishart.logpdf(covariance, dof, scatter)
    return spread + stats.multivariate_normal.logpdf(mean, centre, covariance / strength)


def log_evidence(case, hidden):
    """Return the joint probability of the data and the assignments, with all parameters integrated out."""
    return (
        _log_seen(case, hidden.clusters)
        + log_told(case, hidden.tellings)
        + _log_urns(case, word_draws(hidden))
        + log_heard(case, hidden.sources)
    )


@cache
def log_told(case, told):
    """Return the log prior probability of these tellings."""
    settings = list(product(hp.STRAY_RATES, product(*map(range, case.sizes))))
    openings = sum(openings_probability(case, told, *setting) for setting in settings) / len(settings)
    return _log_urns(case, syntax_draws(case, told)) + sum(one.log_picks for one in told) + math.log(openings)


@cache
def _log_seen(case, clusters):
    total = _log_urns(case, cluster_draws(clusters))
    for modality, prior in enumerate(case.priors):
        for cluster in range(prior.clusters):
            total += log_marginal(_members(case, modality, clusters[modality], cluster), prior)
    return total


@cache
def _log_urns(case, drawn):
    total, balls, tries = 0.0, Counter(), Counter()
    for name, outcome in drawn:
        prior = concentrations(case)[name]
        total += math.log((prior[outcome] + balls[name, outcome]) / (sum(prior) + tries[name]))
        balls[name, outcome] += 1
        tries[name] += 1
    return total


def log_marginal(rows, prior):
    """Return the log density of one cluster's rows, predicting each from those before it."""
    return sum(predictive(rows[:number], prior).logpdf(row) for number, row in enumerate(rows))


def predictive(rows, prior):
    centre, strength, dof, scatter = updated(rows, prior)
    freedom = dof - len(centre) + 1
    return stats.multivariate_t(centre, scatter * (strength + 1) / (strength * freedom), df=freedom)


def updated(rows, prior):
    """Return the NIW posterior's centre, strength, degrees of freedom and scatter, taking a row at a time."""
    centre, strength, scatter = np.zeros(len(prior.scatter)), prior.strength, prior.scatter.numpy()
    for row in rows:
        scatter = scatter + strength / (strength + 1) * np.outer(row - centre, row - centre)
        centre, strength = (strength * centre + row) / (strength + 1), strength + 1
    return centre, strength, prior.dof + len(rows), scatter


def _members(case, modality, clusters, cluster):
    rows = zip(case.features[modality], clusters, strict=True)
    return [row for row, own in rows if own == cluster and np.isfinite(row).all()]
