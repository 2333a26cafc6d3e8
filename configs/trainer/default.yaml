# Arguments of lightning.Trainer; add others with +trainer.name=value.
accelerator: auto
devices: 1
