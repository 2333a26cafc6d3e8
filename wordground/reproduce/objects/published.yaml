# Published F1 by the paper's protocol, copied from its text. None was measured here.
# Its Tables 1 and 2 are not in the copy that these come from, so its headline comparison has no figures.
data: # Section 4.3
  gsem_paper: { 10: 0.65 }
noise: # Section 4.8, which gives one figure for both baselines
  gsem_paper: { 10: 0.72, 20: 0.67, 30: 0.63 }
  logistic: { 10: 0.61, 20: 0.53, 30: 0.45 }
  per_category: { 10: 0.61, 20: 0.53, 30: 0.45 }
languages: # Section 4.4, by what was trained on and what was tested
  gsem:
    "es, 50% of the data": { es: 0.52 }
    "hi, 50% of the data": { hi: 0.55 }
    "es, 20% noise": { es: 0.48 }
    "hi, 20% noise": { hi: 0.50 }
    es+hi: { es: 0.51, hi: 0.53 }
    en+es+hi: { all: 0.54 }
  logistic:
    "hi, 50% of the data": { hi: 0.33 }
    "es, 20% noise": { es: 0.34 }
    "hi, 20% noise": { hi: 0.29 }
features: # Sections 4.5 and 4.9
  gsem:
    kernel: { paper F1: 0.68 }
    nasnet: { paper F1: 0.71, min: 0.30 } # the mean is given for "CNN features"
    fusion: { paper F1: 0.75 }
  logistic:
    nasnet: { min: 0.00 }
uw: # Section 4.7
  gsem_paper: { 10: 0.46 }
  logistic: { 10: 0.39 }
phrases: # Section 4.7, which gives the first two only as gains
  blue sphere: null
  yellow cone: null
  red apple: 0.91
  striped cylinder: 0.74
