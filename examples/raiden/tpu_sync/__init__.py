"""A sample with the layout of tpu_sync."""
