"""How the built-in judge's weights are made. See README.md in the folder above."""
