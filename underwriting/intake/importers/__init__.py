"""Importers: each converts a table to book records, and saves them through the book's actions."""
