# @package _global_
# The paper's word-by-word model, with its three modalities and fixed clusters. Choose the case with model.cue.
defaults:
  - override /model: bayes

prior: none
segmenter: geometry

features:
  descriptors: [histogram]
  backbones: []

model:
  descriptors: [vfh, placement]
  sentences: words
  encoder: google-bert/bert-base-uncased
  context: true
  rho: 0.5
  size: false
  contact: false
  clusters: { color: 10, geometry: 19, spatial: 8 }
  sweeps: 300
