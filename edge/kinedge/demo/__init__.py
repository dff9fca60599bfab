"""`kinedge demo`: the starter model in the terminal, on the performer or on a camera."""
