_target_: gsem.training.GsemLearner
name: gsem
descriptors: [] # what this model needs beside `features.descriptors`

hidden: 500
latent: 50
epochs: 6 # of 10 steps
batch_size: 128 # pictures
learning_rate: 0.001 # the decoder's
encoder_learning_rate: 0.0001 # low, since the encoder starts from a good fit
head_learning_rate: 0.004
kl_weight: 1.0
separability_weight: 1.0
between_weight: 1.0 # the paper's lambda
negatives: all # or dissimilar
backbone_beside_depth: true

# Additions to the paper. docs/gsem.md explains each.
labels: share # or mention
start: fitted # or random
denoise: true
colour_apart: true
kind_codes: true
share_within_kinds: true
reject_unfamiliar: true
