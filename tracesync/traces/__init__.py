"""Trace formats, behind one interface."""
