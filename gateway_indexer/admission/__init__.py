"""Works out which pages are public."""
