"""What other pip packages supply."""
