_target_: datamodules.umbc.UmbcData
name: umbc
root: null # downloads once
language: en # en, es, hi, or a list such as [es,hi]
test_fraction: 0.25
