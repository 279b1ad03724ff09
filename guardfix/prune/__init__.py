"""Takes out of the sources what no build in the range compiles."""
