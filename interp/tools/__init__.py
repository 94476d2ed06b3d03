"""What users do around a run. Each tool is a module of its own, which is imported by name."""
