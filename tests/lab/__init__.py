"""A laboratory of real environments, with tiny libraries that really fail to load."""
