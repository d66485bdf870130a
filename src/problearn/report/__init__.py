"""Figures and pages: frames in, files out."""
