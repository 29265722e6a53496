"""Hernandez, Morris and Picard's support vector machines."""
