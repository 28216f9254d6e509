"""A Python installation as it lies on disk: its interpreter, distributions and packages."""
