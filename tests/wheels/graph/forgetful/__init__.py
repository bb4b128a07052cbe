from forgetful._ops import softsign
from forgetful.here import value

__all__ = ["softsign", "value"]
