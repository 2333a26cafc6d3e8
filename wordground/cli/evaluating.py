"""The command that tests a model."""

from argparse import Namespace

from groundcore.errors import WordgroundError
from wordground.cli.output import print_json, print_table, say
from wordground.evaluation.requests import FIGURES, evaluate_requests
from wordground.model import load


def evaluate(options: Namespace) -> None:
    model = load(options.checkpoint)
    if options.requests is None:
        if model.grounder is None:
            raise WordgroundError("base has no held-out items. Test it on requests of your own: --requests DIR")
        from wordground.cli.learning import show_metrics  # these need Hydra and Lightning
        from wordground.evaluation import metrics

        show_metrics(metrics.evaluate(model.checkpoint, options.settings), options.json)
        return
    if options.settings:
        raise WordgroundError(f"{options.settings[0]}: --requests takes no data settings. Give one or the other.")
    content = evaluate_requests(model, options.requests, options.risk)
    if options.json:
        print_json(content)
        return
    groups = {**content["kinds"], "all": content["figures"]}
    rows = [
        [kind, own["requests"], *("" if own[name] is None else f"{own[name]:.3f}" for name in FIGURES), own["found"]]
        for kind, own in groups.items()
    ]
    print_table(["kind", "requests", *FIGURES, "found"], rows)
    if content["unseen"]:
        say(f"\n{content['unseen']} requests are about a pixel that is on no object that was seen.")
