"""Terminal, HTML, CSV and JSON views of one report object."""
