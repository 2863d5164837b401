"""The drift fit: one estimate of all clocks from offsets, messages and collectives together."""
