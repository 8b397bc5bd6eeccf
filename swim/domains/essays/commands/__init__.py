"""The verbs of the command line that are about essays. Each imports what is slow only when it is run."""
