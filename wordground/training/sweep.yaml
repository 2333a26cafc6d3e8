# A W&B sweep over GSEM's settings: `wandb sweep sweep.yaml`, then the `wandb agent` command that it prints.
project: wordground
method: bayes
run_cap: 30
metric: { name: test/word_f1, goal: maximize }
command:
  - wordground
  - train
  - model=gsem
  - data=umbc # or data=folder, and data.root=PATH on a line of its own
  - data.test_fraction=0.25 # a trial is one W&B run, so it cannot be cross-validated
  - logger.mode=online
  - ${args_no_hyphens}
parameters:
  model.latent: { values: [12, 25, 50, 100] }
  model.epochs: { values: [2, 4, 8] }
  model.kl_weight: { distribution: log_uniform_values, min: 0.1, max: 10 }
  model.separability_weight: { distribution: log_uniform_values, min: 0.1, max: 10 }
