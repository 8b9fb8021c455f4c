"""What the server keeps for each client, and how messages reach it."""
