"""One module for each agent framework. Each needs the client's extra of the same name."""
