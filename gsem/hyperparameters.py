"""Every tuned constant of GSEM. What users set is in the learners' signatures, and in configs/model."""

import torch

# Labels
LEAST_SHARE = 0.05  # a word that no item reaches this share of descriptions with is too rare to learn
SURE_SHARE = 0.14  # the share at which a word is surely true. Half of it makes a positive example.
# The rates at which a word may be said of an instance, and how likely each is where the word is false, and where true.
RATES = torch.tensor([0.0003, 0.003, 0.01, 0.025, 0.05, 0.08, 0.12, 0.18, 0.28, 0.45, 0.65, 0.85, 0.97])
IF_FALSE = torch.tensor([60, 20, 12, 6, 2, 0, 0, 0, 0, 0, 0, 0, 0]) / 100
IF_TRUE = torch.tensor([0, 0, 0, 0, 6, 20, 24, 20, 12, 8, 5, 3, 2]) / 100
NOISE_RATES = (0.0, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)  # the shares of stray descriptions that are tried
NOISE_COST, NOISE_COST_A_UNIT = 5, 10  # nats that noise must earn: with one description an item, any rate fits
NOISE_WORDS, NOISE_ITEMS, NOISE_ROUNDS = 60, 200, 8  # that the estimate is made on, by so many rounds of EM
RATE_PRIOR, NEVER_SAID_PRIOR = 0.05, 2  # items added to each rate; and to the lowest, or noise could be a true rate
NOISE_NOTED = 0.15  # the rate from which the user is told
PARAGRAPH_DIMENSIONS, PARAGRAPH_EPOCHS = 50, 40  # of PV-DM, for negatives=dissimilar
DISSIMILAR_SHARE = 2 / 3  # of the items that are not positives

# Which of a scene's objects a word was said of
BAG_ROUNDS, BAG_FOLDS, BAG_AXES, BAG_PENALTY = 8, 8, 96, 1.0  # EM's rounds, and each one's ridge regression
BAG_SLOPE, BAG_BOUNDARY = 8.0, 0.5  # from a held-out score, as a share of its word's level, to a probability
UNLIKELIEST = 0.03  # so that a word's meaning so far cannot overrule a sentence that points clearly
CLEAR_USE = 0.4  # a use that is spread thinner than this says nothing of any one object
MISATTRIBUTED = 0.15  # the share of a scene's words that still go to the wrong object

# Pseudo-classes
WORDS_OVER_LOOKS, WORDS_WHEN_SCARCE = 0.65, 0.35  # the words' weight in the distance, with many descriptions and few
PLENTY = 12  # descriptions of one instance, at which they are half way from few to many
CLEAR_LEAD, FEW_INSTANCES = 0.1, 60  # by which colour or geometry must predict a word better; less, among more
OTHER_WORDS = 0.1  # the weight of a word that is not clearly about geometry
LARGEST_GAP, COLOUR_GAP = 0.39, 0.1  # the mean cosine distance within a class, and within a group of like colour
GAP_FOR_CHANCE = 0.12  # further room where descriptions are so few that they differ by chance
BREADTHS = (1.0, 0.7, 1.4)  # times that gap: the classes, then narrower and broader ones

# Targets
BASE_RATE = 0.1  # the probability that a word is true of an instance, with nothing to go on
TRUSTS = (0.0, 0.5, 1.0)  # in the prior's log odds, against those of the base rate
SUREST = 0.02  # no probability of the prior's is taken as nearer than this to 0 or 1
DEPARTURES = (0.03, 0.3, 1.0)  # the share of instances with a rate of their own: low for a noun, high for a colour
EVERYTHING = 0.7  # a word that seems true of this share of the instances is about something that cannot be seen

# Ridge regressions
COLOUR_SHARES = (0.0, 0.25, 0.6, 0.95)  # of the prior variance, that a word may give to colour
DECISIVENESS = 5  # how strongly a word prefers the share with the least held-out error
RIDGE_INTERCEPT = 0.1**0.5  # the constant feature; it is penalised too, so that a word is false until shown true
QUICK_AXES, QUICK_FOLDS, QUICK_PENALTY = 64, 24, 1.0  # where only the shares' errors are wanted

# The encoder's start
COLOUR_DIMENSIONS = 0.24  # of the latent
CLASS_PENALTY, CLASS_COLOUR_SHARE = 0.1, 0.15  # of the ridge regression that recognises the classes
CLASS_LOGIT = 16.0  # that a training object gets for its own class, on average
CLASSES_OVER_GEOMETRY = 2.2  # their weight in the latent's principal axes
NEAREST_CENTRE_OVERFLOW = 0.6  # the overflow from which classes are recognised by their centres
KEPT_IN_OVERFLOW = 0.25  # of the axes of geometry; the rest go to the classes' codes
REPELLING_ROUNDS, REPELLING_POWER, REPELLING_STEP = 40, 5, 0.15  # which spread those codes
LOG_VARIANCE = -3.0

# The heads' start. A word's level is the held-out score of its clearest examples.
HEAD_PENALTY, HEAD_FOLDS = 0.7, 64
HEAD_BOUNDARY = 0.38  # of the level
MOST_TYPICAL = 64  # examples that set it
LEAST_LEVEL = 0.5  # of the word's best score in training
LEVEL_OVER_MEAN = 3.7  # or a word that the features cannot tell would be said of everything
LEVEL_RANGE = (0.002, 0.9)
SLOPES = torch.logspace(2.5, 5, 11, base=2)  # of the logits, of which the best on held-out items is taken
CLEAR_TARGET = 0.3  # targets this far from one half count there, as true or false

# Training
FIT_WORTH = 15.0  # descriptions of an instance, at which its own target counts as much as the start's fit
TARGET_SHARPNESS = 2.0  # on the log odds of a target against its threshold
LAST_LEARNING_RATE = 0.05  # of the first
USE_WITH_PRIOR = 20.0  # the evidence of one use: the heads have started from the prior, which must not count twice

# The rest are read while answering, so a change alters what every released checkpoint means.
COLOUR_BESIDE_GEOMETRY = 0.25  # in the distances that suggestions go by
RULE_SLOPE, RULE_COLOUR_REACH = 25.0, 0.5  # two objects drawn at random lie about 1.4 apart in colour
RULE_FAR_THRESHOLD = 0.48  # new objects all differ from the known in some of the same ways, so distant ones need more
RULE_EVIDENCE = 0.1  # that a rule's word is false of objects unlike the one shown
