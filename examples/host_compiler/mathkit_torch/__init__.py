from mathkit_torch._ops import normalized

__all__ = ["normalized"]
