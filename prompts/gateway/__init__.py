"""The client for OpenAI-compatible servers. Import it only when a model is in use, because the SDK is slow to load."""

from prompts.gateway.conversation import Conversation
from prompts.gateway.errors import ModelFailed, UnusableReply

__all__ = ["Conversation", "ModelFailed", "UnusableReply"]
