"""A loaded model, served to robots and browsers. See docs/server.md."""
