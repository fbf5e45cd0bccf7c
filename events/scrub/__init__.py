"""What happens to text at the door: secrets and images go, and very large texts are cut."""
