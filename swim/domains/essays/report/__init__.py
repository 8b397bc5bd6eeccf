"""The measures of the SWIM paper, and checks that it lacks, for `swim report`."""
