"""The W&B dashboard. Save it to a project with `python -m wordground.training.dashboard ENTITY [PROJECT]`."""

import sys
from argparse import ArgumentParser
from typing import Any

from wordground.evaluation.metrics import HEADLINES

X_AXIS = "trainer/global_step"
CURVES = {
    "GSEM and the baselines": ("loss", "reconstruction", "kl", "separability"),
    "Bayes": ("log_joint", "r_hat", "unanimity", "color_clusters", "geometry_clusters", "spatial_clusters"),
}


def dashboard(entity: str, project: str = "wordground") -> Any:
    """Define the workspace. Nothing is sent until it is saved."""
    import wandb_workspaces.reports.v2 as panels
    from wandb_workspaces import workspaces

    def section(name: str, own: list[Any]) -> Any:
        return workspaces.Section(name=name, panels=own, is_open=True)

    figures = [panels.BarPlot(title=name, metrics=[f"test/{name}", f"baseline/{name}"]) for name in HEADLINES]
    tables = [panels.WeavePanelSummaryTable(table_name=f"report/{name}") for name in ("words", "mistakes")]
    pictures = [panels.MediaBrowser(media_keys=[f"report/{name}"]) for name in ("examples", "latent_map")]
    curves = [
        section(f"Training: {title}", [panels.LinePlot(title=name, x=X_AXIS, y=[f"train/{name}"]) for name in names])
        for title, names in CURVES.items()
    ]
    sections = [section("Test", figures), section("Words", tables), section("Pictures", pictures), *curves]
    return workspaces.Workspace(entity=entity, project=project, name="wordground", sections=sections)


if __name__ == "__main__":
    parser = ArgumentParser(description="Save wordground's dashboard to a W&B project.")
    parser.add_argument("entity")
    parser.add_argument("project", nargs="?", default="wordground")
    try:
        print(dashboard(**vars(parser.parse_args())).save().url)
    except ModuleNotFoundError:
        sys.exit('The dashboard needs wandb-workspaces. Install the extra: pip install ".[workspaces]"')
