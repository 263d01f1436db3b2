"""Changing single values in a plan's text, in each syntax, so that every other character stays as it is."""
