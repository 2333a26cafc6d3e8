_target_: bayes.training.BayesLearner
name: bayes
descriptors: [extents, vfh, placement] # what this model needs beside `features.descriptors`

sentences: clauses # or words: each word on its own, as in the paper
cue: bert # none, position, pos, fasttext or bert
encoder: null # any transformers encoder; by default all-mpnet-base-v2, or a multilingual one unless all is English
context: false # the encoder reads each word in its sentence, not alone
vectors: facebook/fasttext-en-vectors # for cue=fasttext: a .bin or .vec file, perhaps gzipped, or a hub model with model.bin
rho: 0.0 # Eq. 10's share for a word's neighbours; at 0 only new words lean on them
tau: 0.05 # Eq. 10's temperature
size: true # a modality for size
contact: true # relations see gaps and support, not only the centroids' difference
clusters: null # inferred, or fixed like {color: 10, geometry: 19, spatial: 8}
start: parse # from the parser and the prior where they know most words; or always search
chains: 4
sweeps: 100 # at most; it stops when it has settled
