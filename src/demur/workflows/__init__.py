"""Each command's work, from files to files.

A workflow prints nothing. It returns a dataclass, whose `str` is what the command says.
"""
