# The kernel features and two backbones together.
descriptors: [palette, mean_rgb, extents, kernels]
backbones: [facebook/dinov2-small, microsoft/resnet-50]
