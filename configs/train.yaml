defaults:
  - _self_
  - model: gsem
  - data: clevr
  - features: default
  - trainer: default
  - logger: wandb
  - experiment: null

prior: siglip2 # everyday words, beside those that are learned; or none
segmenter: sam2 # joins the geometry, for pictures with no mask; or geometry, alone
seed: 0
out: null # the run's folder; by default a new one under checkpoints/
resume: false # continue the run in `out`
