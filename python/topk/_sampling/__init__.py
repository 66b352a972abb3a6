"""What `sample`, `verify` and the engines' sampling calls share."""
