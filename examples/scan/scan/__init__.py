from scan._C import running_sums

__all__ = ["running_sums"]
