"""One module for each page. Each lists its `routes`."""
