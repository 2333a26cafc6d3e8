"""Train a model: python train.py model=gsem data=uw_rgbd"""

import sys

from wordground.cli import program

if __name__ == "__main__":
    sys.exit(program(["train", *sys.argv[1:]]))
