# One process a device. docs/training.md says how each model shares its work, and how to use several machines.
defaults:
  - default

strategy: ddp
devices: auto # on each machine
num_nodes: 1
