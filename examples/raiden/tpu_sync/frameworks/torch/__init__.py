"""The torch binding. `_tpu_raiden_torch` loads the variant for the installed torch."""
