"""Training streams: examples, hard negatives and background, through a simulated tracker."""
