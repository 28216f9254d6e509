"""A model of glibc's dynamic loader: where it looks, what it loads, and what it binds."""
