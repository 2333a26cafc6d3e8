# @package _global_
# GSEM as printed, but for a cap on the between-class distances of Eq. 4, without which it has no minimum.
defaults:
  - override /model: gsem

prior: none
segmenter: geometry

features:
  descriptors: [mean_rgb, kernels]

model:
  backbone_beside_depth: false # the backbone stands in only where the data has no depth
  epochs: 30
  encoder_learning_rate: 0.001
  head_learning_rate: 0.1
  labels: mention
  start: random
  denoise: false
  colour_apart: false
  kind_codes: false
  share_within_kinds: false
  reject_unfamiliar: false
