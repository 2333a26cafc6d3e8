"""The commands and their options."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PICTURES = "a picture or a data folder"
CHECKPOINT = "a run's model.ckpt, or base, which needs no training"
RISK: dict[str, Any] = {"type": float, "default": 0.05, "help": "the share of found answers that may be wrong"}
REPLY: dict[str, Any] = {
    "action": "append",
    "default": [],
    "metavar": "TEXT",
    "help": "answer its question; may be repeated",
}
DRAWING: dict[str, Any] = {"type": Path, "metavar": "OUT.png", "help": "draw the answer on the scene"}


def parse(arguments: Sequence[str]) -> Namespace:
    parser = ArgumentParser("wordground", description="Learn what words mean from pictures and sentences.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parsers = {}

    def command(run: str, summary: str, *, checkpoint: bool = False, language: bool = False) -> ArgumentParser:
        name = run.partition(":")[2]
        parsers[name] = one = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        one.set_defaults(run=run)
        one.add_argument("--json", action="store_true", help="print one JSON object a line")
        if checkpoint:
            one.add_argument("checkpoint", metavar="CKPT", help=CHECKPOINT)
        if language:
            one.add_argument("--language", help="of the words; by default the checkpoint's first")
        return one

    train = command("learning:train", "train a model")
    train.add_argument("settings", nargs="*", metavar="NAME=VALUE", help="such as model=gsem data=folder data.root=DIR")
    train.add_argument("--show", action="store_true", help="print the settings and stop")
    train.add_argument("-m", "--multirun", action="store_true", help="one run for each of the values, as in seed=0,1,2")

    evaluate = command("evaluating:evaluate", "test a model again, or on other data", checkpoint=True)
    evaluate.add_argument("settings", nargs="*", metavar="data=...", help="such as data=folder data.root=DIR")
    evaluate.add_argument("--requests", metavar="DIR", type=Path, help="score find on DIR/requests.jsonl")
    evaluate.add_argument("--risk", **RISK)

    download = command("downloading:download", "fetch all the weights that a model needs, for use with no network")
    download.add_argument("checkpoint", metavar="CKPT", nargs="?", default="base", help=CHECKPOINT)

    describe = command("answering:describe", "say which words are true of each object", checkpoint=True, language=True)
    describe.add_argument("paths", nargs="+", metavar="PATH", type=Path, help=PICTURES)
    describe.add_argument("--words", help="ask about exactly these, such as red,cup")
    describe.add_argument("--picture", **DRAWING)

    for name, summary in (("find", "say which object a request means"), ("ground", "say what each word refers to")):
        ask = command(f"answering:{name}", summary, checkpoint=True, language=True)
        ask.add_argument("path", metavar="PATH", type=Path, help=PICTURES)
        ask.add_argument("text", nargs="?", metavar="TEXT", help="by default each row of the folder's descriptions.csv")
        ask.add_argument("--picture", **DRAWING)
    parsers["find"].add_argument("--query", metavar="JSON", help="a Query in place of TEXT, or a file that holds one")
    parsers["find"].add_argument("--risk", **RISK)
    parsers["find"].add_argument("--reply", **REPLY)

    parser_command = command("parsing:parse", "print what a request means, as a query", checkpoint=True, language=True)
    parser_command.add_argument("text", metavar="TEXT")

    refer = command("answering:refer", "name each object as a person would", checkpoint=True, language=True)
    refer.add_argument("paths", nargs="+", metavar="PATH", type=Path, help=PICTURES)
    refer.add_argument("--object", type=int, metavar="ID", help="this one alone")

    teach = command("teaching:teach", "add new words and objects to a model", checkpoint=True, language=True)
    teach.add_argument(
        "path", metavar="PATH", type=Path, help="a picture, a folder of views of one object, or a data folder"
    )
    teach.add_argument("text", nargs="?", metavar="TEXT", help="by default the folder's descriptions.csv")
    pointer = teach.add_mutually_exclusive_group()
    pointer.add_argument("--object", type=int, metavar="ID", help="the object meant, where a picture shows several")
    pointer.add_argument("--at", metavar="X,Y", help="or a pixel of it")
    pointer.add_argument("--reply", **REPLY)
    teach.add_argument("--out", required=True, metavar="NEW", type=Path, help="the new checkpoint")

    suggest = command("teaching:suggest", "rank the objects most worth describing next", checkpoint=True)
    suggest.add_argument("paths", nargs="+", metavar="PATH", type=Path, help=PICTURES)

    check = command("checking:check", "show what training would read, and every problem")
    check.add_argument("folder", metavar="DIR", type=Path, help="a data folder")
    check.add_argument(
        "--out", metavar="FILE", type=Path, help="the sheet of masks and descriptions; by default check.html"
    )

    segment = command("scenes:segment", "write a mask of the objects in each picture")
    segment.add_argument("paths", nargs="+", metavar="PATH", type=Path, help=PICTURES)
    segment.add_argument("--out", required=True, metavar="DIR", type=Path, help="the folder for the masks")

    serve = command("serving:serve", "keep a model loaded, for a robot and for a browser")
    serve.add_argument("checkpoint", metavar="CKPT", nargs="?", default="base", help=CHECKPOINT)
    serve.add_argument("--frames", metavar="PATH", type=Path, help="a picture, or a folder of them, to start from")
    serve.add_argument(
        "--data", metavar="DIR", type=Path, default=Path("taught"), help="the data folder for what is taught"
    )
    serve.add_argument("--port", type=int, default=8765, metavar="N", help="0 takes a free one")
    serve.add_argument("--host", default="127.0.0.1", help="any address but loopback needs the token that it prints")

    for name in ("describe", "find", "refer", "ground", "teach", "suggest", "segment", "check", "serve"):
        parsers[name].add_argument("--segmenter", choices=["sam2", "geometry"], help="geometry alone is quicker")
        if name not in ("check", "serve"):
            parsers[name].add_argument("--depth", metavar="FILE", type=Path, help="the picture's depth, by any name")
            parsers[name].add_argument("--camera", metavar="FILE", type=Path, help="the camera file, by any name")

    render = command("scenes:render", "generate scenes, as a data folder with a key")
    render.add_argument("folder", metavar="DIR", type=Path, help="a new folder")
    render.add_argument("--scenes", type=int, default=240, metavar="N")
    render.add_argument("--seed", type=int, default=0, metavar="S")
    render.add_argument("--renderer", choices=["open3d", "blender"], default="open3d")
    render.add_argument("--noise", action="store_true", help="add a depth camera's noise")

    reproduce = command("reproducing:reproduce", "run a paper's experiments, beside its published figures")
    reproduce.add_argument("paper", choices=["gsem", "bayes"])
    reproduce.add_argument(
        "--out", metavar="DIR", type=Path, help="for tables and plots; what is there is not run again"
    )
    reproduce.add_argument("--only", action="append", metavar="NAME", help="this experiment alone; may be repeated")
    reproduce.add_argument("--umbc", metavar="DIR", type=Path, help="a copy of the UMBC objects; else they download")
    reproduce.add_argument("--uw", metavar="DIR", type=Path, help="a copy of the UW objects; else they download")
    reproduce.add_argument("--scenes", metavar="DIR", type=Path, help="a data folder with a key; else generated scenes")
    reproduce.add_argument("--vectors", metavar="FILE", type=Path, help="FastText vectors; else the published ones")
    reproduce.add_argument("--seed", type=int, default=0, metavar="S")
    reproduce.add_argument("--small", action="store_true", help="a quick trial, with no pretrained network")

    # Intermixed parsing lets options stand anywhere, but does not work through subcommands.
    if arguments and arguments[0] in parsers:
        return parsers[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)
