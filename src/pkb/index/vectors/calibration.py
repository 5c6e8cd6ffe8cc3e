"""Trying a model on a few fixed texts, so that one ranking and one threshold suit all models."""

import numpy as np

from pkb.config import Embeddings
from pkb.index.vectors.encoders import Encoder, OnnxEncoder
from pkb.index.vectors.profile import Profile

# No two of these have a subject in common.
_PASSAGES = (
    "The cat sleeps on the warm windowsill.",
    "The bank raised its interest rates again.",
    "Our team won the football match yesterday.",
    "The doctor prescribed tablets against the fever.",
    "Soup. Fry the onions in butter, add the stock, and simmer for twenty minutes before serving.",
    "Deployment. The function returns an error code if the connection to the server cannot be opened.",
    "Lease. The tenant shall give three months' notice in writing to the landlord.",
    "Geology. Basalt forms where lava cools quickly at the surface of the earth.",
    "Rehearsal. The choir sang the second movement twice, and the violins were late.",
    "History. The empire fell after a long war, and its provinces became kingdoms.",
    "Travel. The night train leaves at nine, and we change at the border.",
    "Algebra. Every symmetric matrix has real eigenvalues.",
)
_QUESTIONS = ("how to knit a scarf", "moons of Jupiter", "when to prune roses", "who directed that film", "origami")
_TRANSLATIONS = (
    "Кошка спит на тёплом подоконнике.",
    "银行再次提高了利率。",
    "فاز فريقنا بمباراة كرة القدم أمس.",
    "डॉक्टर ने बुखार के लिए गोलियाँ लिखीं।",
)
"""Of the first passages."""
_HIGHEST_BASELINE = 0.85


def calibrated(profile: Profile, settings: Embeddings, encoder: Encoder) -> Profile:
    passages = encoder.encode([profile.passage_prefix + text for text in _PASSAGES])
    questions = encoder.encode([profile.query_prefix + text for text in _QUESTIONS])
    if settings.multilingual is not None:
        multilingual = settings.multilingual
    elif isinstance(encoder, OnnxEncoder):
        multilingual = _is_beyond_english(encoder.vocabulary())
    else:
        nearest = (encoder.encode([profile.query_prefix + text for text in _TRANSLATIONS]) @ passages.T).argmax(axis=1)
        multilingual = bool((nearest == np.arange(len(nearest))).sum() >= len(nearest) - 1)
    return profile._replace(
        fingerprint=f"{profile.fingerprint}-{passages.shape[1]}",
        multilingual=multilingual,
        baseline=min(float((questions @ passages.T).mean()), _HIGHEST_BASELINE),
        centre=tuple(np.vstack([passages, questions]).mean(axis=0).tolist()),
    )


def _is_beyond_english(vocabulary: list[str]) -> bool:
    """An English vocabulary has the letters of other scripts, but hardly a word in them."""
    foreign = [bare for token in vocabulary if not (bare := token.lstrip("#▁ĠĊ")).isascii()]
    return len(foreign) > len(vocabulary) / 4 or sum(len(token) > 2 for token in foreign) > len(vocabulary) / 50
