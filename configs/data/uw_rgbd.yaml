_target_: datamodules.uw_rgbd.UwData
name: uw_rgbd
root: null # downloads once
views: 5 # frames an object; null takes all
test_fraction: 0.25
