"""The commands: parse the arguments, call one function, print."""
