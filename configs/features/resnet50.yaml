descriptors: [palette, extents]
backbones: [microsoft/resnet-50]
