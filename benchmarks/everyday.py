"""Embed the everyday words into groundcore/prior/everyday.safetensors, so that a first answer need not.

python benchmarks/everyday.py

Run it after editing everyday.toml or distractors.txt. A word that the file lacks is embedded on first use.
"""

from safetensors.torch import save_file

from groundcore.prior.colour_names import BASIC
from groundcore.prior.everyday import everyday
from groundcore.prior.siglip import SHIPPED, Siglip

if __name__ == "__main__":
    phrases = sorted(
        {
            *everyday().distractors,
            *everyday().kinds_named,
            *everyday().room,
            *everyday().robot,
            *(f"{adjective} object" for adjective in (*BASIC, *(name for name, _ in everyday().rivals.values()))),
            "object",
        }
    )
    embeddings = Siglip().phrases(phrases).half()
    save_file({phrase: own.clone() for phrase, own in zip(phrases, embeddings, strict=True)}, SHIPPED)
