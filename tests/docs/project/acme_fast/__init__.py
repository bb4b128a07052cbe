from acme_fast import _fast as _fast
