"""`torch.nn.parallel`. Many scripts import it; teachgrad runs a model on one device only."""
