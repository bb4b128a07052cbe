from acme_torch._ops import torch_minor_squared

__all__ = ["torch_minor_squared"]
