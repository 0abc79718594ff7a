"""The playground: a static site on which scripts are recorded and replayed in the browser."""
