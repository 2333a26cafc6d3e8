_target_: datamodules.folder.FolderData
name: folder
root: null
language: en # of the rows that name none
test_fraction: null # cross-validate, then learn from everything
