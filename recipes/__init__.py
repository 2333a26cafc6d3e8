"""Commands that rebuild the trained components whose weights ship in the package."""
