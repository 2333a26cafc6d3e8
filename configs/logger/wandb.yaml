# Weights & Biases, beside the CSV log. Nothing leaves the machine unless mode is online.
mode: offline
project: wordground
entity: null
group: null # by default the name of the run's folder, or of the multirun's
