"""What a report, its environment and the export index show about one failure."""
