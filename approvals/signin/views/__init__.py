"""The pages for signing in, and for what a person signs in with."""
