# The CSV log alone.
mode: disabled
project: wordground
entity: null
group: null
