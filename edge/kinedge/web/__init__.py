"""The daemon's pages on loopback: the live view and the history.

This module imports nothing, so that `access` can be used without loading the web server.
"""
