# Tried only with random weights. Needs the extra: pip install "wordground[timm]"
descriptors: [palette, extents]
backbones: [timm/nasnetalarge.tf_in1k]
