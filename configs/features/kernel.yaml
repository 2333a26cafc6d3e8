# The GSEM paper's 703 features. Nothing is downloaded.
descriptors: [mean_rgb, kernels]
backbones: []
