"""The checkers that come with forge, and what runs those of users."""
