"""The models that are compared, each as the settings that `wordground train` would take."""

from typing import NamedTuple

from wordground.reproduce.lab import Lab, Measurement
from wordground.reproduce.objects.protocol import cross_validate

# The paper's labels and features, so that its model is compared with baselines that were given the same.
AS_PRINTED = (
    "prior=none",
    "model.labels=mention",
    "features.descriptors=[mean_rgb,kernels]",
    "model.backbone_beside_depth=false",
)
MODELS = {
    "gsem": ("model=gsem",),
    "logistic": ("model=logistic",),
    "per_category": ("model=per_category",),
    "gsem_paper": ("experiment=gsem_paper",),
    "logistic_paper": ("model=logistic", *AS_PRINTED),
    "per_category_paper": ("model=per_category", *AS_PRINTED),
}

UNTRAINED = "model.epochs=0"
TRAININGS = {
    "nothing": (),
    "training": (UNTRAINED,),
    "separability": ("model.separability_weight=0",),
}
# Each is taken from the fitted start, which training then moves little.
ABLATIONS = {
    "nothing": (),
    "the prior": ("prior=none",),
    "labels by share": ("model.labels=mention",),
    "noise rate": ("model.denoise=false",),
    "colour apart": ("model.colour_apart=false",),
    "kind codes": ("model.kind_codes=false",),
    "sharing within kinds": ("model.share_within_kinds=false",),
}


class Configuration(NamedTuple):
    model: str
    overrides: tuple[str, ...] = ()
    percent: int = 100  # of the training descriptions that are kept
    noise: int = 0  # percent of those that are shuffled
    languages: str = "en"  # joined by +
    data: str = "umbc"

    def measure(self, lab: Lab) -> Measurement:
        root = {"umbc": lab.umbc, "uw_rgbd": lab.uw}[self.data]
        overrides = [*MODELS[self.model], *self.overrides, f"data={self.data}", "data.test_fraction=null"]
        if root:
            overrides.append(f"data.root={root}")
        if self.data == "umbc":
            overrides.append(f"data.language=[{self.languages.replace('+', ',')}]")
        if lab.small:
            overrides += ["model.epochs=1"] * (UNTRAINED not in overrides)
            if not any(one.startswith("features=") for one in overrides):
                overrides.append("features.backbones=[]")
        return lab.once(cross_validate, lab.settings(*overrides), percent=self.percent, noise=self.noise)
