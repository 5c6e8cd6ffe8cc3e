"""Tries a model on a few fixed texts to learn its scale, so that one ranking and one threshold suit all models."""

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
"""The first four of `_PASSAGES` in other languages."""
_HIGHEST_BASELINE = 0.85


def calibrated(profile: Profile, settings: Embeddings, encoder: Encoder) -> Profile:
    """Completes a profile with what only running the model can tell."""
    passages = encoder.encode([profile.passage_prefix + text for text in _PASSAGES])
    questions = encoder.encode([profile.query_prefix + text for text in _QUESTIONS])
    if settings.multilingual is not None:
        multilingual = settings.multilingual
    elif isinstance(encoder, OnnxEncoder):
        multilingual = _is_multilingual(encoder.vocabulary())
    else:
        translations = encoder.encode([profile.query_prefix + text for text in _TRANSLATIONS])
        nearest_passages = (translations @ passages.T).argmax(axis=1)
        mistakes = np.count_nonzero(nearest_passages != np.arange(len(_TRANSLATIONS)))
        multilingual = bool(mistakes <= 1)
    return profile._replace(
        fingerprint=f"{profile.fingerprint}-{passages.shape[1]}",
        multilingual=multilingual,
        baseline=min(float((questions @ passages.T).mean()), _HIGHEST_BASELINE),
        centre=tuple(np.vstack([passages, questions]).mean(axis=0).tolist()),
    )


def _is_multilingual(vocabulary: list[str]) -> bool:
    """An English vocabulary has the letters of other scripts, but hardly a word in them."""
    tokens = [token.lstrip("#▁ĠĊ") for token in vocabulary]  # Tokenizers mark white space and word pieces so.
    foreign = [token for token in tokens if not token.isascii()]
    foreign_words = [token for token in foreign if len(token) > 2]
    return len(foreign) > len(vocabulary) / 4 or len(foreign_words) > len(vocabulary) / 50
