"""HTTP to the portal: connections, retries, and what is sent in the background."""
