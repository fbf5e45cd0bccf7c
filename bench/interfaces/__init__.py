"""What to time through each interface, on whatever store the programs have."""
