"""One processor per kind of signal; `processors.PROCESSORS` lists them."""
