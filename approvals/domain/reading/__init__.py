"""Reading a call's shell, paths, SQL and URLs as parts, each with the facts that rules test."""
