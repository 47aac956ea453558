"""The data types that every other part shares. No behaviour beyond reading themselves."""
