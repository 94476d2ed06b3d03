"""A bit-exact TFLite and Circle runtime that generates its own machine code."""
