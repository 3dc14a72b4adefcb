"""Maps a message that matches no intent pattern to the most similar canonical phrase, by embedding similarity."""

import re
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

from knowledge.embeddings import Embedder, get_configured_embedder

if TYPE_CHECKING:
    import numpy as np

# With the default model, unrelated sentences reach a similarity of 0.72. Other models have different scales.
MIN_SIMILARITY = 0.75

# Each of these matches an intent pattern. The model is multilingual, so they also cover Chinese messages.
CANONICAL_PHRASES = (
    "What is the sum insured?",
    "What premium are we charging?",
    "What is the deductible?",
    "How many claims were there, and how much was paid?",
    "What was the largest loss?",
    "How good is the fire protection?",
    "What did the survey find?",
    "Which natural hazards is the site exposed to?",
    "How many locations are there?",
    "What is the address?",
    "What business is the insured in?",
    "这家企业属于什么行业",
    "When does the policy start and end?",
    "Who is the insured?",
    "In which year was the building built?",
    "What is the currency?",
    "Why did it get this result?",
    "What are the main risks of this case?",
    "What is wrong with this submission?",
    "Why can it not be approved?",
    "What is the recommendation based on?",
    "Which information is missing?",
    "What should I do next?",
    "这单有什么问题",
    "Are there similar past cases?",
    "Pass this case up to a senior underwriter",
    "Have my manager look at this",
    "交给上级处理",
    "Evaluate this policy and give an underwriting opinion",
)
# A message whose nearest neighbour is one of these is not paraphrased.
_NEGATIVE_EXAMPLES = (
    *("Hello", "Thank you", "OK", "Yes", "Who are you?", "What is the weather today?", "Tell me a joke"),
    *("Write an e-mail", "Is this kind of loss covered?", "What does the company require?"),
)
_POLICY_NUMBER = re.compile(r"[A-Za-z][\w/-]{0,20}\d[\w-]{0,20}", re.ASCII)
_MAX_MESSAGE_LENGTH = 200


def find_canonical_phrase(message: str) -> str | None:
    embedder = get_configured_embedder()
    if len(message) > _MAX_MESSAGE_LENGTH or embedder != Embedder(settings.DEFAULT_EMBEDDING_MODEL):
        return None
    similarities = _embed_phrases(embedder) @ embedder.embed_queries([_POLICY_NUMBER.sub("it", message)])[0]
    best_index = int(similarities.argmax())
    return (
        CANONICAL_PHRASES[best_index]
        if best_index < len(CANONICAL_PHRASES) and similarities[best_index] >= MIN_SIMILARITY
        else None
    )


@cache
def _embed_phrases(embedder: Embedder) -> np.ndarray:
    return embedder.embed_queries([*CANONICAL_PHRASES, *_NEGATIVE_EXAMPLES])
