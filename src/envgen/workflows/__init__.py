"""What a command does from start to end, out of several stages."""
