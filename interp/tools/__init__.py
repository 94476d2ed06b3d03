"""What users do around a run."""
