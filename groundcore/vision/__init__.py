"""From pictures to objects to features."""
