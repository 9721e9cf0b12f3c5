"""What the pages read, in the shape in which they show it. Nothing here writes."""
