"""What the tests share: a project folder, real tools, and real servers on loopback."""
