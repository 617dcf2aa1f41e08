"""`/diff`: a screen to read changes, comment on them and take them back; or plain text where there is no screen."""
