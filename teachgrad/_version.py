VERSION = "0.1.0"
PYTORCH_VERSION = "2.13.0"  # the release whose behaviour teachgrad matches
