import sys

from wordground.cli import program

sys.exit(program())
