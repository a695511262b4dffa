"""Asks a site's own server for the pages that visitors have not shown."""
