"""Stage 2: reads suspected races, overruns and unset reads off the log of one run."""
