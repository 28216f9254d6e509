"""Takes a diagnosis to people: the comment, the App, the Action, replay and the commands."""
