"""One LightningDataModule a source, and the scene generator."""
