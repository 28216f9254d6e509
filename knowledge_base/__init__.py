"""What is known about symbols, releases, causes and past cases."""
