descriptors: [palette, extents]
backbones: [facebook/dinov2-small] # hub names, name@revision, or local folders
