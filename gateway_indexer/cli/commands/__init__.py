"""One module a command. Each defines `command`, and imports what does the work only when it runs."""
