# Published figures, copied from the paper's text and tables, with percentages as shares. None was measured here.
cases: # Section 6. What it shows only in a plot is left out.
  none: { training: 0.554, test: 0.477, color: 0.261, object: 0.447, spatial: 0.808 }
  position: { test: 0.5044, color: 0.827, object: 0.619 }
  pos: { test: 0.6751, color: 0.942, object: 0.8 }
  fasttext: { test: 0.976 }
  bert: { test: 0.9953 }
synonyms: # Section 6.4
  fasttext:
    S0: { overall: 0.976 }
    S1: { object: 0.6329 }
    S2: { object: 0.5806 }
    S3: { overall: 0.8344, object: 0.3364 }
  bert:
    S0: { overall: 0.9953 }
    S1: { object: 0.7174 }
    S2: { object: 0.6562 }
    S3: { overall: 0.9003, object: 0.5994 }
t_tests: # Table 8 and Section 6.4
  S1: { difference: 0.0845, low: -0.0628, high: 0.2286, p: 0.247 }
  S2: { difference: 0.0756, low: -0.0983, high: 0.2491, p: 0.374 }
  S3: { difference: 0.263, low: 0.1361, high: 0.3903, p: 0.00039 }
cosines: # Table 4
  automobile: { fasttext: 0.78, bert: 0.92 }
  stemware: { fasttext: 0.61, bert: 0.91 }
  can: { fasttext: 0.31, bert: 0.89 }
  box: { fasttext: 0.59, bert: 0.97 }
  novel: { fasttext: 0.67, bert: 0.95 }
  vehicle: { fasttext: 0.79, bert: 0.90 }
  wineglass: { fasttext: 0.74, bert: 0.83 }
  tin: { fasttext: 0.44, bert: 0.79 }
  chest: { fasttext: 0.47, bert: 0.89 }
  textbook: { fasttext: 0.69, bert: 0.86 }
  Audi: { fasttext: 0.51, bert: 0.73 }
  soda-lime: { fasttext: 0.56, bert: 0.67 }
  Coke: { fasttext: 0.27, bert: 0.63 }
  goods: { fasttext: 0.43, bert: 0.69 }
  Bible: { fasttext: 0.53, bert: 0.69 }
by_color: # Table 6
  blue: { none: 0.19, position: 0.72, pos: 0.88, fasttext: 0.96, bert: 0.99 }
  brown: { none: 0.23, position: 0.80, pos: 0.92, fasttext: 0.98, bert: 0.99 }
  cyan: { none: 0.23, position: 0.82, pos: 0.95, fasttext: 0.98, bert: 1.00 }
  gray: { none: 0.28, position: 0.84, pos: 0.96, fasttext: 0.99, bert: 1.00 }
  green: { none: 0.28, position: 0.85, pos: 0.95, fasttext: 0.98, bert: 0.99 }
  orange: { none: 0.26, position: 0.83, pos: 0.94, fasttext: 0.97, bert: 0.99 }
  purple: { none: 0.24, position: 0.81, pos: 0.93, fasttext: 0.98, bert: 1.00 }
  red: { none: 0.30, position: 0.86, pos: 0.97, fasttext: 0.99, bert: 1.00 }
  white: { none: 0.29, position: 0.84, pos: 0.95, fasttext: 0.98, bert: 0.99 }
  yellow: { none: 0.31, position: 0.90, pos: 0.97, fasttext: 0.99, bert: 1.00 }
by_object: # Table 7
  ball: { none: 0.52, position: 0.63, pos: 0.84, fasttext: 0.98, bert: 1.00 }
  barrel: { none: 0.50, position: 0.62, pos: 0.82, fasttext: 0.97, bert: 0.99 }
  basket: { none: 0.48, position: 0.61, pos: 0.81, fasttext: 0.97, bert: 0.99 }
  book: { none: 0.30, position: 0.60, pos: 0.78, fasttext: 0.96, bert: 0.99 }
  bottle: { none: 0.45, position: 0.62, pos: 0.80, fasttext: 0.97, bert: 0.99 }
  cage: { none: 0.46, position: 0.63, pos: 0.81, fasttext: 0.97, bert: 0.99 }
  canister: { none: 0.44, position: 0.61, pos: 0.80, fasttext: 0.97, bert: 0.99 }
  car: { none: 0.49, position: 0.64, pos: 0.82, fasttext: 0.98, bert: 1.00 }
  cone: { none: 0.32, position: 0.56, pos: 0.77, fasttext: 0.95, bert: 0.99 }
  crate: { none: 0.48, position: 0.62, pos: 0.80, fasttext: 0.97, bert: 0.99 }
  cube: { none: 0.41, position: 0.60, pos: 0.79, fasttext: 0.96, bert: 0.99 }
  cup: { none: 0.47, position: 0.63, pos: 0.81, fasttext: 0.97, bert: 0.99 }
  cylinder: { none: 0.29, position: 0.55, pos: 0.76, fasttext: 0.95, bert: 0.99 }
  flask: { none: 0.43, position: 0.61, pos: 0.80, fasttext: 0.97, bert: 0.99 }
  glass: { none: 0.46, position: 0.64, pos: 0.82, fasttext: 0.98, bert: 1.00 }
  knife: { none: 0.48, position: 0.63, pos: 0.81, fasttext: 0.97, bert: 0.99 }
  pan: { none: 0.47, position: 0.62, pos: 0.80, fasttext: 0.97, bert: 0.99 }
  torus: { none: 0.50, position: 0.64, pos: 0.83, fasttext: 0.98, bert: 1.00 }
  toy: { none: 0.30, position: 0.58, pos: 0.78, fasttext: 0.96, bert: 0.99 }
synonyms_by_object: # Table 5: S1, S2 and S3
  ball: { fasttext: [0.433, 0.3, 0.553], bert: [0.763, 0.274, 0.517] }
  barrel: { fasttext: [0.465, 0.844, 0.112], bert: [0.218, 0.014, 0.289] }
  basket: { fasttext: [0.567, 0.728, 0.385], bert: [0.86, 0.98, 1.0] }
  book: { fasttext: [0.437, 0.617, 0.2], bert: [0.657, 0.656, 0.524] }
  bottle: { fasttext: [0.52, 0.8, 0.608], bert: [1.0, 0.311, 0.259] }
  cage: { fasttext: [0.753, 0.448, 0.297], bert: [0.868, 0.891, 0.627] }
  canister: { fasttext: [0.566, 0.706, 0.25], bert: [0.89, 0.78, 0.21] }
  car: { fasttext: [0.634, 0.672, 0.279], bert: [0.96, 0.929, 0.905] }
  cylinder: { fasttext: [0.802, 0.687, 0.222], bert: [1.0, 0.889, 1.0] }
  cone: { fasttext: [0.68, 0.28, 0.16], bert: [0.565, 0.546, 0.647] }
  crate: { fasttext: [0.449, 0.185, 0.128], bert: [0.85, 0.468, 0.5] }
  cube: { fasttext: [0.439, 0.055, 0.193], bert: [0.508, 0.547, 0.365] }
  cup: { fasttext: [0.892, 0.825, 0.623], bert: [0.912, 1.0, 0.847] }
  flask: { fasttext: [0.827, 0.589, 0.518], bert: [0.405, 0.123, 0.631] }
  glass: { fasttext: [0.7, 0.96, 0.569], bert: [0.356, 0.773, 0.901] }
  knife: { fasttext: [0.693, 0.492, 0.326], bert: [0.945, 0.701, 0.466] }
  pan: { fasttext: [0.875, 0.64, 0.5], bert: [0.274, 0.652, 0.6] }
  torus: { fasttext: [0.66, 0.287, 0.369], bert: [0.673, 0.933, 0.766] }
  toy: { fasttext: [0.633, 0.917, 0.1], bert: [0.912, 1.0, 0.335] }
