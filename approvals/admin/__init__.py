"""The portal: the pages where people decide, watch and control."""
