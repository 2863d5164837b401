"""Finding what is known about the clocks of a trace, and showing that it belongs to that trace."""
