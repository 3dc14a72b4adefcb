"""Keep the `OPENAI_*` environment variables, which configure other programs, from affecting the desk's requests."""

import logging

import httpx2
import openai

# Importing the SDK applies OPENAI_LOG, whose debug level can log what is sent.
logging.getLogger(openai.__name__).setLevel(logging.WARNING)


def clear_environment_options[C: (openai.OpenAI, openai.AsyncOpenAI)](client: C) -> C:
    """Remove the header values that `client` read from the environment. One that is not ASCII fails every request."""
    client.organization = client.project = None
    client._custom_headers = {}
    return client


def replace_headers(request: httpx2.Request, api_key: str) -> httpx2.Request:
    """Return a copy of `request` with the desk's own headers, and none that the SDK added."""
    headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "underwriting-desk"}
    if api_key:
        headers["Authorization"] = f"Bearer {api_key}"
    return httpx2.Request(
        request.method, request.url, headers=headers, content=request.content, extensions=request.extensions
    )
