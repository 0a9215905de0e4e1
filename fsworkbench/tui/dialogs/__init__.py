"""Pages that open over the tabs. Escape always backs out."""
