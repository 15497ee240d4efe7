"""Each module's `measure(setup)` gives the rows of one part, and its docstring the method."""
