"""Runs that outlive their terminal: the front end that relays it, the sockets, and the list of live runs."""
