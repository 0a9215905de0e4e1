"""Charts: what they show, which suit a table, and how they are drawn as text and as SVG."""
