"""Self-contained HTML pages: a run's report, and the sheet of what training would read."""
