"""Making builds and symbol files from real packages. An offline diagnosis imports none of it."""
