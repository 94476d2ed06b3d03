"""Inputs from images, sound, raw bytes and text."""
