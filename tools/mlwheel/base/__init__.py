"""What any program needs: errors, text, globs, limits, folders and progress."""
