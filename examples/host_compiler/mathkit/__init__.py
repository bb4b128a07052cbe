from mathkit._primes import primes_below

__all__ = ["primes_below"]
