"""`torch.nn.utils`"""
