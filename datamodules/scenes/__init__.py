"""Generated tabletop scenes: their objects, relations, sentences and pictures."""
