"""`torch.nn.init`"""
