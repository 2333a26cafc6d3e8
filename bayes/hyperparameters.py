"""The grounder's tuned constants, but for the grammar's prior. Users set `preparation.Options`."""

# Features
DIMENSIONS = (10, 30, 1, 8)  # principal components of colour, geometry, size and relations
SHAPE_BESIDE_BACKBONE = 0.08  # the weight of each block from depth, where the backbone's is one
LEAK_PENALTY = 20.0  # of the ridge regression that takes colour out of the geometry
POSITIONS, TAGS = 30, 10  # the states of those two cues

# Priors
WORD_CONCENTRATION, FILLER_CONCENTRATION = 0.02, 0.1  # the paper's gamma, for grounded and ungrounded words
USAGE_POWER = 3  # how sharply gamma keeps a word to the modality that it started in
WEIGHT_CONCENTRATION = 0.05  # where the clusters are inferred: one that is not needed empties
MEAN_STRENGTH = 0.05  # the NIW's kappa
DOF_A_DIMENSION, LEAST_DOF = 4.0, 8  # its nu
VARIANCE_FLOOR = 0.01  # of the total variance, spread over all dimensions
STRAY_RATES = (0.02, 0.1, 0.3, 0.6, 1.0)  # of sentences from their scene's focus; equally likely
NAME_TEMPERATURE, NAME_DOUBT = 0.07, 0.2  # on a word's cosines to the modalities' names; the share left uniform
MISREAD, MISPOINTED = 0.1, 1e-4  # the chances that the prior, and a speaker who points, have the wrong object

# The search for a mode. A sentence's work is its words times its scene's pairs of objects.
EVERYDAY_SHARE = 0.7  # of the nouns and adjectives, which the prior must know for the parser's start to be used
SEARCH_WORK, RESTART_WORK, SETTLING_WORK = 80_000, 2_000_000, 600_000  # of one restart, of all, and of the winner
RESTARTS = (4, 32)  # the fewest and the most
MOST_SCENES, SENTENCES_A_SCENE = 400, 2  # searched
TELLING_SHARE = 0.15  # of the scenes: a word used in more makes a sentence worth searching
ANCHORS = ((8, 2, 24), (12, 4, 64), (4, 1, 4), (8, 2, 32))  # by modality: the fewest, scenes for each, the most
FOLDS, ANCHOR_FLOOR = 8, 0.02  # the floor is a share of the mean anchor's count
BACKWARDS_MARGIN = 0.05  # nats a word by which reading a language from the end must be better
ANCHOR_SMOOTHING, MODALITY_PRIOR_WEIGHT = 1.0, 2.0  # pseudo-counts, in scenes
FREE_ROUNDS, ORDER_ROUNDS, SWAP_ROUNDS = 10, 8, 6  # of EM: without word order, with it, and with modalities swapped
SETTLING_ROUNDS, RELEASE_ROUNDS = 3, 4  # on all the words; and after idle ones are released
SIZE_HANDICAP = 0.2  # nats a use: where kinds differ in size, a word that fits both is likelier a name
SURE_GAIN, USEFUL_GAIN = 2.0, 0.08  # held-out nats that a grounded word must gain: in all, and a scene
FAIR_TRIAL, ENOUGH_SCENES = 10, 30  # scenes from which no gain counts against a word, and does so in full
IDLE_WEIGHT, UNTRIED_RELATION = 0.3, 0.7  # factors a round on a word that has not gained
USELESS_WEIGHT, USELESS_RELATION, TRIED_SHARE = 0.3**8, 0.3**4, 1 / 8  # after a fair trial, with this share of uses
MAIN_MODALITY_POWER = 6  # moves a word towards its main modality
RELATION_TRIAL, FILLER_TRIAL = 0.1, 0.2  # shares of such a word's uses that are lent to those roles
LIST_RATE = 20  # sentences for each in which a noun phrase is first taken to follow another

# The first clusters, and the sweeps
EXTRA_CLUSTERS = (0, 1, 2, 3, 4, 6, 9, 13, 18, 25, 34, 45, 60)  # tried beyond one for each common word
MOST_WORD_CLUSTERS, MOST_CLUSTERS, SPARE_CLUSTERS = 48, 60, 4  # the spares start empty
SWEEPS_AN_EPOCH, WINDOW, LEAST_SWEEPS = 10, 20, 30  # convergence is judged on the last WINDOW
R_HAT_SLACK = 0.01  # of the words: chains that differ on fewer are as good as agreed
SAME_WORDS = 0.3  # the cosine distance within which two clusters' words make them one kind

# The rest are read while answering, so a change alters what every released checkpoint means.
CUE_CONCENTRATION = 1.0  # the paper's lambda
TOUCHING, SUPPORT_WEIGHT = 0.01, 1.5  # a gap in metres; the scale of the features for resting on and standing in
WORD_SMOOTHING = 0.1  # uses added to each cluster, spread over its modality's words
SILENCE = 0.1  # of the mentions due to a cluster of its size, which it holds back
HALF_TRUE, TRUTH_SLOPE = 0.25, 4  # a word is half true where used this share as much as in its own clusters
CANNOT_TELL = 0.3  # the truth of any word of a cluster that nobody has spoken of
VAGUENESS = 0.35  # a power on the truth of size words: a middling thing may be called small or big
LOOSE_RELATION = 0.1  # the truth that any relation has of any pair, in `ground`
REGION_PENALTY, REGION_PAIRS, REGION_USES = 0.6, 1500, 20  # L2 for so many pairs; it doubles at so few uses
REGION_INTERCEPT, REGION_SLOPE = 5.0, 3
REGION_BOUNDARY = 0.22  # people state only clear relations, and accept less clear ones
NEW_MEANING = 0.01  # how likely an ungrounded word is to be used as a new one would be: "can" as a noun
WELL_KNOWN = 3  # uses at which a word half counts as a neighbour
NEIGHBOUR_TEMPERATURE, UNLIKE_ANY = 0.1, 0.02  # in choosing a new word's modality; its weight on all words alike
SURE_SYNONYM = 0.65  # the cosine from which `find` takes a new word for a known one
INNER_SHARE = 0.2  # of an ungrounded word's uses, inside noun phrases, that make it a description
MOST_GROUNDED, PHRASE, RANK_COST = 48, 3, 0.02  # objects kept of a crowd, by runs of so many words, each in turn
