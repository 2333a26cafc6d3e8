_target_: datamodules.clevr.ClevrData
name: clevr
root: null # the CLEVR generator's scene JSON, to restage in place of new scenes
scenes: 240
scene_seed: 0
renderer: open3d # or blender
noise: false # a depth camera's noise
test_fraction: 0.3
