"""From a body to its title, text, spans and links."""
