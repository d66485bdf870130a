"""What a user can ask for, a file for each verb."""
