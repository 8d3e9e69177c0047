"""The project YAML: reading one, and writing a first one."""
