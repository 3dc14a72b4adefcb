"""Prompt tests before activation: a preview on one policy, or a comparison with the active prompt on stored cases."""
