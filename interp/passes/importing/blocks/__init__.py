"""What both dialects are converted with. Images here are channels-first, as in the sources."""
