"""The work of each command, from files to files. The command line and the stages both call it."""
