import os

from config.settings.environment import read_number

DEFAULT_EMBEDDING_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
# A cached model is never downloaded again, so change this together with knowledge.embeddings.local.CACHE_FORMAT.
DEFAULT_EMBEDDING_REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
EMBEDDING_MODEL = os.environ.get("EMBEDDING_MODEL", "").strip() or DEFAULT_EMBEDDING_MODEL
EMBEDDING_BASE_URL = os.environ.get("EMBEDDING_BASE_URL", "").strip()
EMBEDDING_API_KEY = os.environ.get("EMBEDDING_API_KEY", "").strip()
EMBEDDING_QUERY_PREFIX = os.environ.get("EMBEDDING_QUERY_PREFIX", "")
EMBEDDING_PASSAGE_PREFIX = os.environ.get("EMBEDDING_PASSAGE_PREFIX", "")
# Zero selects the threshold that was calibrated for the model.
EMBEDDING_RELEVANCE = read_number("EMBEDDING_RELEVANCE", 0)

GOLDEN_MIN_RECALL = read_number("GOLDEN_MIN_RECALL", 0.8)
GOLDEN_MIN_MRR = read_number("GOLDEN_MIN_MRR", 0.6)
