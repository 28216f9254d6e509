"""Turns a report, or a binary, into a diagnosis. Free of network and clock."""
