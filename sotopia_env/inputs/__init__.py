"""What people type and save: strings with settings, YAML and JSON files, and their own Python."""
