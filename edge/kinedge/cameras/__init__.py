"""Camera backends, which run in a child process that the daemon can kill and restart."""
