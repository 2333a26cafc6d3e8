# In place of the paper's SmallerVGGNet, which has no published weights. Needs the extra: pip install "wordground[timm]"
descriptors: [palette, extents]
backbones: [timm/vgg16.tv_in1k]
