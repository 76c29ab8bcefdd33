"""Keeping an installation fit for years: cleaning its history, and backups."""
