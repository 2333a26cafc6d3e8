"""Features of an open-text phrase against each object, for the description and setting classifiers.

SigLIP's logit alone has no usable threshold. It is therefore compared with the logits of an open vocabulary of
distractors, with those of the scene's other objects, and with the pixel colours and the taxonomy.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import torch
from jaxtyping import Float
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from groundcore.prior.colour_names import COLOUR_NAMES, share_of
from groundcore.prior.everyday import everyday
from groundcore.prior.factors import Factor, compose_phrase, is_adjective, is_finish, is_noun, phrase_of
from groundcore.prior.naming import WEIGHTS, Features, ZeroShot
from groundcore.prior.siglip import SCALE, Siglip
from groundcore.reference.expression import Looks
from groundcore.vision.features import Percept

KERNEL_SHARPNESS = (15.0, 40.0)  # from the cosine between a phrase and a distractor to the log of their agreement
REFERENCE_SETTINGS = ("table", "floor", "shelf")
SURROUNDING_RADII = (0.08, 0.2)  # as fractions of the image
SETTING_COLUMNS = [1, 2, 3, 6]  # those of `_compare_phrase` that do not depend on the other objects
LOGIT_LIMIT = 8.0


class OpenTextFeatures:
    def __init__(self, zero_shot: ZeroShot, percept: Percept) -> None:
        self.zero_shot, self.percept, self.siglip = zero_shot, percept, zero_shot.siglip

    def compute_description_features(self, looks: Looks, factors: Sequence[tuple[Factor, Tensor]]) -> Features:
        """`factors` are those of `looks`, each with the probabilities of its own regression."""
        nouns = [word for word in looks.words if is_noun(word) or word.english == "of"]
        is_translated = any(word.english and word.english != word.said for word in looks.words)
        phrases = [compose_phrase(looks), compose_phrase(looks, as_written=is_translated), phrase_of(nouns) or "object"]
        translated, written, head = self.siglip.phrases(phrases)
        whole = normalize(translated + written, dim=0)
        columns = [
            *_compare_phrase(whole, self.zero_shot.embeddings, self._distractors),
            *(column * bool(nouns) for column in _compare_phrase(head, self.zero_shot.embeddings, self._distractors)),
            SCALE * self.zero_shot.embeddings @ (whole - head),
            *self._compute_colour_features(looks),
            *self._object_features,
        ]
        for regression in WEIGHTS:
            logits = [
                prior.logit().clamp(-LOGIT_LIMIT, LOGIT_LIMIT) for one, prior in factors if one.regression == regression
            ]
            weakest = torch.stack(logits).amin(0) if logits else torch.zeros(len(self.percept))
            columns += [weakest, weakest - weakest.max(), torch.tensor(float(bool(logits)))]
        flags = [
            bool(nouns),
            is_translated,
            any(map(is_finish, looks.words)),
            any(not word.said.isascii() and not word.english for word in looks.words),
            min(sum(not word.english for word in looks.words), 3),
            *(any(detail.kind == kind for detail in looks.details) for kind in ("text", "use")),
        ]
        return _stack_columns([*columns, *torch.tensor(flags, dtype=torch.float)])

    def is_setting(self, looks: Looks) -> bool:
        """Return whether the distractor that is nearest to the noun of `looks` is a support, furniture or a room."""
        noun = phrase_of([word for word in looks.words if not is_adjective(word) and not word.owner])
        if not noun:
            return False
        nearest = int((self._distractors @ self.siglip.phrases([noun])[0]).argmax())
        return any(name in everyday().settings for name in (everyday().distractors[nearest], noun.split()[-1]))

    def compute_setting_features(self, looks: Looks) -> Features:
        """Return the evidence that each object is on or in what `looks` describes."""
        phrase, settings = self.siglip.phrases([compose_phrase(looks)])[0], self.siglip.phrases(everyday().settings)
        similarities = (KERNEL_SHARPNESS[1] * settings @ phrase).softmax(0)
        references = similarities[[everyday().settings.index(name) for name in REFERENCE_SETTINGS]]
        comparisons = (
            _compare_phrase(phrase, view, settings) for view in _embed_surroundings(self.siglip, self.percept)
        )
        return _stack_columns([*(columns[index] for columns in comparisons for index in SETTING_COLUMNS), *references])

    def _compute_colour_features(self, looks: Looks) -> list[Tensor]:
        """Return the least share of pixels with any named colour, that share against the object's main colour's and
        against the best object's, and the same least share for the colours of parts."""
        colours, columns = self.percept.colours, []
        for words in (looks.words, [word for detail in looks.details for word in detail.words]):
            shares = [share_of(word.english, colours) for word in words if word.english in COLOUR_NAMES]
            share = (torch.stack(shares).amin(0) + 0.02).log() if shares else torch.zeros(len(colours))
            relative = (share - colours[:, :-1].amax(1).log()) * bool(shares)
            columns += [share, relative, share - share.max(), torch.tensor(float(min(len(shares), 2)))]
        return columns

    @cached_property
    def _distractors(self) -> Float[Tensor, "distractor feature"]:
        return self.siglip.phrases(everyday().distractors)

    @cached_property
    def _object_features(self) -> list[Tensor]:
        """Return how large and how recognisable each object is. A blurred fragment is a little like any noun."""
        logits = SCALE * self.zero_shot.embeddings @ self._distractors.T
        clutter = SCALE * self.zero_shot.embeddings @ self.siglip.phrases([*everyday().room, *everyday().robot]).T
        sides = (self.percept.boxes[:, 2:] - self.percept.boxes[:, :2]).float().clamp(8, 200).log()
        return [
            logits.logsumexp(1) - logits.mean(1),
            logits.log_softmax(1).amax(1),
            clutter.logsumexp(1) - logits.logsumexp(1),
            sides.amax(1),
            sides.amin(1),
            torch.tensor(float(min(len(logits), 16))).log(),
        ]


@lru_cache(maxsize=2)
def _embed_surroundings(siglip: Siglip, percept: Percept) -> list[Features]:
    """Embed the whole image, and the background around each object's foot at each of SURROUNDING_RADII."""
    surfaces, grid, count = percept.surfaces, siglip.get_grid_size(), len(percept)
    assert surfaces
    is_background = torch.from_numpy(surfaces.labels([1] * count) == 0).float()
    background = adaptive_avg_pool2d(is_background[None], grid)
    (height, width), (left, _, right, bottom) = surfaces.shape.tolist(), percept.boxes.T[..., None, None]
    centres = (torch.arange(grid) + 0.5) / grid
    distances = (centres - (left + right) / (2 * width)) ** 2 + (centres[:, None] - bottom / height) ** 2
    windows = [background * (-distances / (2 * radius**2)).exp() for radius in SURROUNDING_RADII]
    weights = torch.cat([torch.ones(1, grid, grid), *windows]) + 1e-4
    embeddings = siglip.embed_regions(Image.fromarray(surfaces.thumbnail.numpy()), weights)
    return list(embeddings.split([1, *[count] * len(windows)]))


def _compare_phrase(
    phrase: Tensor, embeddings: Features, distractors: Float[Tensor, "distractor feature"]
) -> list[Tensor]:
    """Return the phrase's logit against the distractors' and the other objects', and its agreement with the
    distractors that each object resembles."""
    logits, distractor_logits = SCALE * embeddings @ phrase, SCALE * embeddings @ distractors.T
    margin, similarities = logits - distractor_logits.logsumexp(1), distractors @ phrase
    agreements = [
        (distractor_logits.log_softmax(1) + sharpness * (similarities - similarities.max())).logsumexp(1)
        for sharpness in KERNEL_SHARPNESS
    ]
    return [
        logits,
        margin,
        logits - distractor_logits.mean(1),
        (distractor_logits > logits[:, None] + 1e-3).sum(1).float().log1p(),
        logits.log_softmax(0),
        margin.log_softmax(0),
        *agreements,
        similarities.max(),
        similarities.mean(),
    ]


def _stack_columns(columns: Sequence[Tensor]) -> Features:
    return torch.stack(torch.broadcast_tensors(*columns), dim=1)
