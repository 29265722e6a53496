"""Wire protocols and the serial link."""
