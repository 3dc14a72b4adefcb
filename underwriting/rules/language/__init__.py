"""The CEL subset in which rules are written.

Conditions are parsed, checked against the fact catalog and compiled once.
"""
