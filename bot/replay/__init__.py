"""Runs the bot over existing issues, and shows what it would have done."""
